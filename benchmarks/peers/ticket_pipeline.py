"""Logistic regression in scikit-learn, over a text's vector and TF-IDF of words and characters."""

import warnings

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union

C = 16


def tf_idf(**options):
    return make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, **options),
        TfidfVectorizer(
            analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, **{"min_df": 2, **options}
        ),
    )


class TicketPipeline:
    def __init__(self):
        self.terms, self.heads = tf_idf(min_df=2, dtype=np.float32), {}

    def learn_features(self, texts, vectors):
        return _joined(vectors, self.terms.fit_transform(texts))

    def fit(self, output, features, labels, **options):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            head = self.heads[output] = LogisticRegression(C=C, **options).fit(features, labels)
        head.coef_ = np.asfortranarray(head.coef_)  # else SciPy copies them for every call
        return head

    def probabilities(self, texts, vectors):
        features = _joined(vectors, self.terms.transform(texts))
        return {
            output: (head.classes_, head.predict_proba(features))
            for output, head in self.heads.items()
        }


def _joined(vectors, terms):
    return hstack([csr_array(vectors, dtype=np.float32), terms], format="csr")
