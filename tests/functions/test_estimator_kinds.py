"""Each kind of estimator, as a serialized file on LiteRT, against scikit-learn itself."""

import functools
import warnings

import numpy as np
import pytest
from sklearn import decomposition, ensemble, feature_selection, linear_model, preprocessing, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, RadiusNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from tflite_mel.converters.whole.estimators import svm as svm_rules
from tflite_mel.converters.whole.estimators import trees
from tflite_mel.converters.whole.estimators.composites import steps_of
from tflite_mel.converters.whole.estimators.graph import Unsupported
from tflite_mel.converters.whole.estimators.network import Network
from tflite_mel.runtime.sessions import open_session

WIDTH, TRAINED = 8, 120


@functools.cache
def data(classes):
    """Returns features that lie far from 0 as MFCCs do, and their classes. The last 40 are not trained on."""
    random, labels = np.random.default_rng(classes), np.arange(TRAINED + 40) % classes
    x = random.standard_normal((classes, WIDTH))[labels] + random.standard_normal((len(labels), WIDTH))
    return (x * np.geomspace(20, 1, WIDTH) + np.geomspace(-400, -1, WIDTH)).astype(np.float32), labels


def fitted(estimator, x, y):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return estimator.fit(x[:TRAINED].astype(np.float64), y[:TRAINED])


def results(network, x):
    """Runs every other row on XNNPACK, and the rest on the reference kernels."""
    content, _ = network.written([x.shape[1]])
    sessions = [open_session(content, on_reference_kernels=choice) for choice in (False, True)]
    return np.concatenate([sessions[number % 2].run([row[None]])[0] for number, row in enumerate(x)])


def assert_same(estimator, method, x):
    expected = getattr(estimator, method)(x.astype(np.float64)).reshape(len(x), -1)
    got = results(Network([estimator], method, range(expected.shape[1])), x)
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-4 * np.ptp(expected), err_msg=method)


def scaled(estimator):
    return make_pipeline(preprocessing.StandardScaler(), estimator)


TRANSFORMERS = [
    preprocessing.StandardScaler(),
    preprocessing.StandardScaler(with_mean=False),
    preprocessing.StandardScaler(with_std=False),
    preprocessing.MinMaxScaler(),
    preprocessing.MinMaxScaler((-1, 2), clip=True),
    preprocessing.MaxAbsScaler(),
    preprocessing.RobustScaler(),
    preprocessing.RobustScaler(with_centering=False),
    *map(preprocessing.Normalizer, ("l1", "l2", "max")),
    make_pipeline(SimpleImputer(), "passthrough", decomposition.PCA(3)),
    decomposition.PCA(whiten=True),
    decomposition.TruncatedSVD(3),
    LinearDiscriminantAnalysis(),
    LinearDiscriminantAnalysis(solver="eigen", n_components=2),
    feature_selection.SelectKBest(k=3),
    feature_selection.VarianceThreshold(30),
    feature_selection.RFE(linear_model.Ridge()),
]
CLASSIFIERS = [
    scaled(linear_model.LogisticRegression()),
    linear_model.RidgeClassifier(),
    scaled(linear_model.SGDClassifier("log_loss", random_state=0)),
    scaled(linear_model.SGDClassifier("modified_huber", alpha=0.1, random_state=0)),
    scaled(svm.LinearSVC()),
    LinearDiscriminantAnalysis(),
    QuadraticDiscriminantAnalysis(),
    GaussianNB(),
    *(scaled(MLPClassifier((9, 5), own, max_iter=20, random_state=0)) for own in ("relu", "tanh", "logistic")),
    svm.SVC(),
    svm.SVC(gamma=0.02, decision_function_shape="ovo"),
    svm.SVC(kernel="linear", C=0.01, probability=True, random_state=0),
    scaled(svm.SVC(kernel="poly", coef0=1, break_ties=True)),
    scaled(svm.SVC(kernel="sigmoid")),
    scaled(svm.NuSVC(probability=True, random_state=0)),
    KNeighborsClassifier(4),
    scaled(KNeighborsClassifier(weights="distance")),
    tree.DecisionTreeClassifier(random_state=0),
    ensemble.RandomForestClassifier(6, random_state=0),
    ensemble.ExtraTreesClassifier(5, min_samples_leaf=3, random_state=0),
    ensemble.GradientBoostingClassifier(n_estimators=4, random_state=0),
    ensemble.HistGradientBoostingClassifier(max_iter=3),
    scaled(OneVsRestClassifier(linear_model.LogisticRegression())),
    OneVsRestClassifier(GaussianNB()),
    OneVsOneClassifier(linear_model.RidgeClassifier()),
    CalibratedClassifierCV(scaled(svm.SVC()), cv=2),
    CalibratedClassifierCV(GaussianNB(), cv=2, ensemble=False),
    GridSearchCV(scaled(svm.SVC()), {"svc__C": [0.1, 1]}, cv=2),
    ensemble.VotingClassifier(
        [("a", GaussianNB()), ("b", LinearDiscriminantAnalysis())], voting="soft", weights=[1, 3]
    ),
]
REGRESSORS = [
    linear_model.LinearRegression(),
    linear_model.Lasso(0.1),
    scaled(svm.LinearSVR()),
    svm.SVR(),
    scaled(svm.NuSVR(kernel="linear")),
    scaled(MLPRegressor(hidden_layer_sizes=(7,), max_iter=10, random_state=0)),
    ensemble.GradientBoostingRegressor(n_estimators=4, random_state=0),
    ensemble.HistGradientBoostingRegressor("poisson", max_iter=3),
]
OF_TWO_TARGETS = [
    linear_model.Ridge(),
    KNeighborsRegressor(3),
    ensemble.RandomForestRegressor(3, random_state=0),
    MultiOutputRegressor(svm.SVR()),
]


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """On a busy machine, OpenMP's threads wait for each other for seconds."""
    with threadpool_limits(1):
        yield


def name(estimator):
    return type(estimator[-1] if hasattr(estimator, "steps") else estimator).__name__


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=name)
def test_transformer(transformer):
    x, y = data(4)
    assert_same(fitted(transformer, x, y), "transform", x[TRAINED:])


@pytest.mark.parametrize("classes", [pytest.param(2, marks=pytest.mark.slow), 5])
@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=name)
def test_classifier(classifier, classes):
    x, y = data(classes)
    classifier, x = fitted(classifier, x, y), x[TRAINED:]
    for method in ("predict_proba", "decision_function"):
        if hasattr(classifier, method):
            assert_same(classifier, method, x)
    scores = results(network := Network(steps_of(classifier), "predict"), x)
    assert scores.argmax(1).tolist() == classifier.predict(x).tolist()
    np.testing.assert_allclose(scores[:3], [*map(network.scores, x[:3])], rtol=0, atol=1e-3 * np.ptp(scores))


@pytest.mark.parametrize("regressor", [*REGRESSORS, *OF_TWO_TARGETS], ids=name)
def test_regressor(regressor):
    x, y = data(5)
    targets = np.column_stack([y, x[:, 3]]) if regressor in OF_TWO_TARGETS else y
    assert_same(fitted(regressor, x, targets), "predict", x[TRAINED:])


def test_a_feature_on_either_side_of_a_threshold():
    # Half of the thresholds between neighbouring float32s round up, to the value on their right.
    x = (np.float32(1000).view(np.int32) + np.arange(TRAINED, dtype=np.int32)).view(np.float32)[:, None]
    regressor = fitted(tree.DecisionTreeRegressor(), x, np.arange(TRAINED))
    assert results(Network([regressor], "predict"), x).ravel().tolist() == list(range(TRAINED))


def test_a_tree_of_one_leaf():
    x, y = data(2)
    assert results(Network([fitted(tree.DecisionTreeRegressor(), x, y * 0 + 3)], "predict"), x[:1]) == 3


def test_an_svms_tied_votes_go_to_its_prediction():
    x, y = data(12)
    classifier = fitted(svm.SVC(), x, y)
    scores = results(Network([classifier], "predict"), x)
    assert (classifier.decision_function(x).argmax(1) != classifier.predict(x)).any()
    assert scores.argmax(1).tolist() == classifier.predict(x).tolist()


@pytest.mark.parametrize(
    ("estimator", "method", "message"),
    [
        (RadiusNeighborsClassifier(), "predict", "RadiusNeighborsClassifier cannot be converted"),
        (make_pipeline(preprocessing.PowerTransformer(), GaussianNB()), "predict_proba", "PowerTransformer cannot"),
        (KNeighborsClassifier(p=1), "predict", "Euclidean"),
        (GaussianNB(), "predict_log_proba", "predict_log_proba cannot be converted.*Use predict_proba"),
        (svm.SVC(kernel=lambda a, b: a @ b.T * 1e-4), "predict", "a kernel of your own"),
        (svm.SVC(probability=True), "predict_proba", "up to 2 classes, and this has 3"),
        (ensemble.RandomForestClassifier(4), "predict", r"has \d+ nodes .* up to 50 nodes.*fewer trees"),
        (CalibratedClassifierCV(GaussianNB(), method="isotonic", cv=2), "predict", "method='sigmoid'"),
        (ensemble.VotingClassifier([("a", GaussianNB())]), "predict", "voting='soft'"),
    ],
)
def test_refusal(estimator, method, message, monkeypatch):
    monkeypatch.setattr(trees, "MAX_NODES", 50)
    monkeypatch.setattr(svm_rules, "MAX_COUPLED", 2)
    with pytest.raises(Unsupported, match=message):
        Network([fitted(estimator, *data(3))], method).written([WIDTH])
