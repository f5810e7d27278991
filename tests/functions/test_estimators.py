"""Functions that end in a scikit-learn estimator, as people write them."""

import warnings

import librosa
import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder, StandardScaler
from sklearn.svm import SVC, OneClassSVM

from tflite_mel import Extractor, MelError
from tflite_mel.converters import convert
from tflite_mel.converters.whole.estimators.function import split_function
from tflite_mel.errors import MelWarning

RATE, NAMES, COLUMNS = 1000, ["low", "mid", "high"], [f"bin_{n}" for n in range(9)]
SLOW = pytest.mark.slow


def frames(audio):
    return np.log(abs(np.fft.rfft(np.lib.stride_tricks.sliding_window_view(audio, 16)[::64])) + 0.01)


def features(audio):
    return frames(audio).mean(0)


def clip(number):
    noise = np.random.default_rng(number).normal(0, 0.1, RATE)
    return (0.04 * np.sin(np.arange(RATE) * (0.5 + number % 3)) + noise).astype(np.float32)


CLIPS = [*map(clip, range(60, 72))]
X, Y = np.array([features(clip(number)) for number in range(60)]), np.arange(60) % 3
encoder = LabelEncoder().fit(NAMES)
scaler = StandardScaler().fit(X)
pca = PCA(4).fit(scaler.transform(X))
linear = LogisticRegression().fit(X, Y)
named = LogisticRegression().fit(X, np.take(NAMES, Y))
binary = SVC().fit(X, Y == 1)
after_pca = SVC().fit(pca.transform(scaler.transform(X)), encoder.transform(np.take(NAMES, Y)))
forest = RandomForestClassifier(5, random_state=0).fit(X, Y)
ridge = Ridge().fit(X, Y)
flat = LogisticRegression().fit([frames(clip(number)).ravel() for number in range(60)], Y)
unknown = NearestCentroid().fit(X, Y)
pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), LogisticRegression())
search = GridSearchCV(pipeline, {"logisticregression__C": [1, 3]}, cv=2).fit(pd.DataFrame(X, columns=COLUMNS), Y)
from_audio = make_pipeline(FunctionTransformer(lambda clips: np.array([features(own) for own in clips])), linear)
with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    platt = SVC(probability=True, random_state=0).fit(X, Y)
novelty = OneClassSVM().fit(X)
bound = named.predict_proba


def probabilities(audio):
    return named.predict_proba(features(audio).reshape(1, -1))[0]


def in_turn(audio):
    x = scaler.transform([features(audio)]).astype(np.float32)
    return encoder.inverse_transform(after_pca.predict(pca.transform(x[0][None])))[0]


def name_and_confidence(audio):
    x = features(audio)[None]
    return {"label": NAMES[int(linear.predict(x)[0])], "confidence": float(linear.predict_proba(x).max())}


def from_a_table(audio):
    return search.predict_proba(pd.DataFrame([features(audio)], columns=COLUMNS))[0]


def from_a_dictionary(audio):
    row = dict(reversed([*zip(COLUMNS, features(audio), strict=True)]))
    return search.best_estimator_.predict_proba(pd.DataFrame([row])[COLUMNS])[0]


def from_a_file(path):
    audio, _ = librosa.load(path, sr=RATE)
    return forest.predict_proba([features(audio)])[0].tolist()


def scores_of(function, **options):
    model = convert(function, sample_rate=RATE, **options)
    return model.labels[0], np.array([*map(Extractor(model), CLIPS)])


@pytest.mark.parametrize(
    ("function", "labels"),
    [
        (probabilities, ["high", "low", "mid"]),
        pytest.param(from_a_table, ["0", "1", "2"], marks=SLOW),
        pytest.param(from_a_dictionary, ["0", "1", "2"], marks=SLOW),
        pytest.param(lambda y: bound([features(y)])[0, ::-2], ["mid", "high"], marks=SLOW),
        pytest.param(lambda y: from_audio.predict_proba([y]), ["0", "1", "2"], marks=SLOW),
        pytest.param(lambda y: platt.predict_proba(X=[features(y)]), ["0", "1", "2"], marks=SLOW),
        pytest.param(lambda y: binary.decision_function([features(y)]), ["True"], marks=SLOW),
        pytest.param(lambda y: float(ridge.predict([features(y)])[0]), None, marks=SLOW),
        pytest.param(lambda y: pca.transform(scaler.transform([features(y)])), None, marks=SLOW),
    ],
)
def test_scores(function, labels):
    own_labels, scores = scores_of(function)
    assert ((own_labels and list(own_labels)) or None) == labels
    np.testing.assert_allclose(scores, [np.ravel(function(audio)) for audio in CLIPS], atol=1e-4)


@SLOW
@pytest.mark.parametrize(
    "function",
    [
        in_turn,
        lambda y: named.predict([features(y)])[0],
        lambda y: NAMES[np.argmax(forest.predict_proba([features(y)]))],
        lambda y: "yes" if binary.decision_function([features(y)])[0] > 0 else "no",
        lambda y: str(FrozenEstimator(novelty).predict([features(y)])[0]),
        lambda y: f"class {binary.predict([features(y)])[0]}",
    ],
)
def test_the_best_score_is_the_prediction(function):
    labels, scores = scores_of(function)
    expected = [*map(function, CLIPS)]
    assert [labels[best] for best in scores.argmax(1)] == expected
    assert len(set(expected)) > 1


@pytest.mark.parametrize(
    "function",
    [
        name_and_confidence,
        pytest.param(lambda y: dict(zip(NAMES, linear.predict_proba([features(y)])[0], strict=True)), marks=SLOW),
        pytest.param(lambda y: [*zip(NAMES, linear.predict_proba([features(y)])[0], strict=True)], marks=SLOW),
    ],
)
def test_the_functions_own_names_become_labels(function):
    split = split_function(function, RATE, None)
    assert split.labels == NAMES
    np.testing.assert_allclose(split.original(CLIPS[0]), linear.predict_proba([features(CLIPS[0])]))


@SLOW
def test_a_function_of_a_path_names_its_own_rate(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", CLIPS[0], RATE, "FLOAT")
    np.testing.assert_allclose(Extractor(convert(from_a_file))(CLIPS[0]), from_a_file(path), atol=1e-6)


@SLOW
def test_flat_features_need_a_length():
    def classify(audio):
        return flat.predict_proba(frames(audio).reshape(1, -1))[0]

    with pytest.raises(MelError, match=r"(?s)expecting 144 features.*--seconds"):
        convert(classify, sample_rate=RATE)
    np.testing.assert_allclose(scores_of(classify, seconds=1)[1], [*map(classify, CLIPS)], atol=1e-4)


@SLOW
def test_calibration_of_unscaled_features():
    # One scale for all the features would leave the others two or three steps, and padding would move each mean.
    gains = np.array([300, *[1] * 8])
    classifier = LinearDiscriminantAnalysis().fit(X * gains, Y)

    def classify(audio):
        return classifier.decision_function([features(audio) * gains])[0]

    short = [clip(number)[:700] for number in range(40)]
    model = convert(classify, sample_rate=RATE, representative_dataset=short)
    expected = np.array([*map(classify, short)])
    assert model.outputs[0].dtype == "int8"
    np.testing.assert_allclose([*map(Extractor(model), short)], expected, atol=0.02 * np.ptp(expected))


@SLOW
def test_calibration_of_several_pipelines_whose_scores_are_divided():
    classifier = CalibratedClassifierCV(make_pipeline(StandardScaler(), LogisticRegression()), cv=3).fit(X + 500, Y)

    def classify(audio):
        return classifier.predict_proba([features(audio) + 500])[0]

    _, scores = scores_of(classify, representative_dataset=CLIPS)
    np.testing.assert_allclose(scores, [*map(classify, CLIPS)], atol=0.02)
    np.testing.assert_allclose(scores.sum(1), 1, atol=1e-5)


@SLOW
def test_a_forest_stays_in_float():
    with pytest.warns(MelWarning, match="exact thresholds, so it stays in float32"):
        _, scores = scores_of(lambda y: forest.predict_proba([features(y)]), representative_dataset=CLIPS)
    np.testing.assert_allclose(scores, forest.predict_proba([*map(features, CLIPS)]), atol=1e-6)


@SLOW
@pytest.mark.parametrize("classifier", [forest, platt, KNeighborsClassifier(3).fit(X, Y)], ids=["forest", "SVM", "kNN"])
def test_as_c(classifier):
    model = convert(lambda y: classifier.predict_proba([features(y)]), sample_rate=RATE)
    expected = classifier.predict_proba([*map(features, CLIPS)])
    np.testing.assert_allclose([*map(Extractor(model, runtime="c"), CLIPS)], expected, atol=1e-4)


@pytest.mark.parametrize("function", [features, lambda y: scaler.transform(frames(y))])
def test_a_front_end_is_not_split(function):
    assert split_function(function, RATE, None) is None


def test_an_estimator_alone_needs_a_function():
    with pytest.raises(MelError, match=r"This GridSearchCV does not say .* Name a function"):
        convert(search, sample_rate=RATE)


def with_a_threshold(audio):
    scores = linear.predict_proba([features(audio)])[0]
    print(f"{scores.max():.2f}")
    if scores.max() < 0.4:  # refused
        return "unsure"
    return NAMES[scores.argmax()]


def in_percent(audio):
    scores = linear.predict_proba([features(audio)])[0]
    scores *= 100  # refused
    return scores


def with_a_gate(audio):
    label = named.predict([features(audio)])[0]
    if audio.std() < 1e-3:
        label = "silence"
    return label  # refused


def with_a_gate_for_silence(audio):
    label = named.predict([features(audio)])[0]
    if abs(audio).max() < 1e-7:
        label = "silence"
    return label  # refused


def with_features(audio):
    x = features(audio)
    return named.predict([x])[0], x  # refused


def of_two_models(audio):
    first = linear.predict_proba([features(audio)])
    return first + forest.predict_proba([features(audio)])  # refused


def of_each_frame(audio):
    return linear.predict_proba(frames(audio)).mean(0)  # refused


def clipped_between(audio):
    x = pca.transform(scaler.transform([features(audio)]))  # refused
    return after_pca.predict(np.clip(x, -1000, 1000))


def of_an_unknown_kind(audio):
    return unknown.predict([features(audio)])  # refused


def with_both_of_an_svm(audio):
    scores = platt.predict_proba([features(audio)])
    return platt.predict([features(audio)]), scores  # refused


def only_printing(audio):
    print(linear.predict([features(audio)]))  # refused


def of_other_features(audio):
    scores = linear.predict_proba([features(audio)])
    return linear.predict([features(audio * 2)]), scores  # refused


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (with_a_threshold, "result of LogisticRegression's predict_proba cannot be converted"),
        (in_percent, "result of LogisticRegression's predict_proba cannot be converted"),
        (with_a_gate, "depends on more than"),
        (with_a_gate_for_silence, "depends on more than"),
        (with_features, "result of LogisticRegression's predict cannot be converted"),
        (of_two_models, "two estimators"),
        (of_each_frame, "is given 36 rows"),
        (clipped_between, "PCA's transform is converted only"),
        (of_an_unknown_kind, "NearestCentroid cannot be converted"),
        (with_both_of_an_svm, "predict does not follow from its predict_proba"),
        (only_printing, "returns None"),
        (of_other_features, "other features"),
    ],
)
def test_a_refusal_has_its_line(function, cause):
    with pytest.raises(MelError, match=rf"test_estimators.py:\d+: .*{cause}.*\n.*# refused\n."):
        split_function(function, RATE, None)
