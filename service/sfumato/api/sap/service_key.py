"""The service key from which SAP's clients read their credentials and URLs."""

from typing import Any

from sfumato.api.sap.envelopes import TENANT

# Clients append to these blindly, so those that SAP gave without a path must stay so.
_PATHS = {
    "IMAGE_CLASSIFICATION_URL": "/api/v2/image/classification",
    "IMAGE_CLASSIFIER_URL": "/api/v2/image/classification",
    "IMAGE_FEATURE_EXTRACTION_URL": "/api/v2/image/feature-extraction",
    "IMAGE_RETRAIN_API_URL": "/api/v2/image/retraining",
    "TEXT_CLASSIFIER_URL": "/api/v2/text/classification",
    "TEXT_LINEAR_RETRAIN_API_URL": "/api/v2/text/retraining",
    "TOPIC_DETECTION_URL": "/api/v2/text/topic-detection",
    "SIMILARITY_SCORING_URL": "/api/v2/similarity-scoring",
    "LANG_DETECTION_API_URL": "",
    "MODEL_REPO_URL": "",
    "DEPLOYMENT_API_URL": "",
    "JOB_SUBMISSION_API_URL": "",
}
# A client that reads every URL at its start should start, and get a 404 only if it calls one.
_UNSERVED_PATHS = {
    "IMAGE_OCR_URL": "/api/v2/image/ocr",
    "SCENE_TEXT_RECOGNITION_URL": "/api/v2/image/scene-text-recognition",
    "INSTANCE_SEGMENTOR_URL": "/api/v2alpha1/image/instance-segmentor",
    "TRANSLATION_URL": "/api/v2/text/translation",
    "NN_SEARCH_URL": "/api/v2/tabular/ann",
    "NN_SEARCH_RETRAIN_API_URL": "//api/v2/tabular/ann/indexing",
    "HUMAN_DETECTION_API_URL": "",
    "OBJECT_DETECTION_API_URL": "",
}


def service_key(base_url: str, name: str, secret: str) -> dict[str, Any]:
    """ML Foundation's key for the Sfumato key with this name and secret."""
    url = base_url.rstrip("/")
    return {
        "clientid": name,
        "clientsecret": secret,
        "appname": TENANT,
        "identityzone": TENANT,
        "identityzoneid": TENANT,
        "url": url,
        "serviceurls": {key: url + path for key, path in (_PATHS | _UNSERVED_PATHS).items()},
    }
