import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bacon_core.classifier.architecture import draw_weights, layers_of, logits, trainable_values
from bacon_core.classifier.evaluation.scores import RecallCurve, Reliability
from bacon_core.classifier.verdicts.confidence import Confidence

SHAPES = {"cnn": (100, 4), "dense": (30,)}


def network(name, examples=1000):
    from bacon_core.classifier.training.flipout import Network

    return Network(layers_of(name, 100, 5), SHAPES[name], examples, seed=1)


def test_the_cnn_is_the_papers():
    assert trainable_values(network("cnn").weights()) == 6605


@pytest.mark.slow
@pytest.mark.parametrize("name", SHAPES)
def test_numpy_and_tensorflow_give_the_same_distribution(name):
    rng, made, layers = np.random.default_rng(0), network(name), layers_of(name, 100, 5)
    x = rng.normal(size=(1, *SHAPES[name])).astype(np.float32)
    weights = {
        key: (value + rng.uniform(0, 0.05, value.shape)).astype(np.float32)
        for key, value in made.weights().items()
    }
    made.assign(weights)
    theirs = np.concatenate([made.keras_model(np.repeat(x, 20, axis=0)) for _ in range(100)])
    ours = np.concatenate([logits(layers, draw_weights(weights, rng), x) for _ in range(1000)])
    np.testing.assert_allclose(ours.std(axis=0), theirs.std(axis=0), rtol=0.15)
    made.assign({key: value - 30 * key.endswith("rho") for key, value in weights.items()})
    np.testing.assert_allclose(logits(layers, weights, x), made.keras_model(x), 1e-4, 1e-4)


def test_the_loss_is_cross_entropy_plus_kl_per_example():
    made = network("dense", examples=5000)
    weights, divergence = made.weights(), 0
    for name in (name for name in weights if name.endswith("loc")):
        width = np.logaddexp(0, weights[name.replace("loc", "rho")].astype(float))
        divergence += np.sum((width**2 + weights[name] ** 2 - 1) / 2 - np.log(width))
    # With no input and no bias, every class is equally likely.
    made.assign({key: value * (not key.endswith("bias")) for key, value in weights.items()})
    loss = made.loss(np.zeros((8, 30), np.float32), np.zeros(8, np.int32))
    assert float(loss) == pytest.approx(np.log(5) + divergence / 5000, rel=1e-4)


@pytest.mark.parametrize("mean", [[0.54, 0.3, 0.1, 0.05, 0.01], [0.1, 0.9], [0.02, 0.7, 0.28]])
def test_confidence_equals_the_papers_rejection_sampling(mean):
    mean = np.array(mean)
    covariance = np.diag(mean) - np.outer(mean, mean)
    vectors = np.random.default_rng(0).multivariate_normal(mean, covariance, 400_000)
    kept = vectors[((vectors >= 0) & (vectors <= 1)).all(axis=1)]
    ours = Confidence.of(mean)
    np.testing.assert_allclose(ours.label_probabilities[:-1], (kept > 0.5).mean(axis=0), atol=0.02)
    np.testing.assert_allclose(ours.percentiles, np.percentile(kept, [16, 50, 84], 0).T, atol=0.02)


@given(st.lists(st.floats(-40, 0), min_size=2, max_size=30))
def test_label_probabilities_sum_to_one(scores):
    shares = Confidence.of(np.exp(scores) / np.exp(scores).sum()).label_probabilities
    assert shares.min() >= 0 and shares.sum() == pytest.approx(1)


def test_calibration_error_worked_by_hand():
    predicted, truth = np.array([0.95] * 4 + [0.25] * 6), np.array([1, 1, 1, 0, 1, 1, 1, 0, 0, 0])
    assert Reliability.of(predicted, truth, np.ones(10)).error == pytest.approx(
        0.4 * 0.2 + 0.6 * 0.25
    )


def test_the_detection_limit_is_where_recall_sets_in():
    values = np.linspace(0, 1, 1001)
    curve = RecallCurve.of(values, 1.0 * (values > 0.14))
    assert curve.detected_above == pytest.approx(0.2, abs=0.001)  # Amid the bin 0.15 to 0.25.
