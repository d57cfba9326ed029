"""Topics by scikit-learn's TF-IDF and NMF."""

import numpy as np
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer

KEYWORDS = 10


def factorise(texts, count):
    """Each text's weight for each topic, and each topic's keywords."""
    vectorizer = TfidfVectorizer(stop_words="english", min_df=2, max_df=0.95)
    factors = NMF(count, init="nndsvda", random_state=0)
    weights = factors.fit_transform(vectorizer.fit_transform(texts))
    strongest = np.argsort(-factors.components_, axis=1)[:, :KEYWORDS]
    return weights, vectorizer.get_feature_names_out()[strongest].tolist()
