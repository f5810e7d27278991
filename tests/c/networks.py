"""Networks over a window of frames that between them use each op with a C form, in awkward sizes."""

import keras
import numpy as np
import tensorflow as tf

BANDS, FRAMES = 12, 14


def _weights(*shape):
    numbers = np.random.default_rng(shape)
    return (numbers.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))).astype(np.float32)


def _scores(*parts):
    """Keeps every value, so that a wrong one cannot hide in a sum."""
    return tf.concat([tf.reshape(part, [1, -1]) for part in parts], 1)


def convolutions(x):
    x = x[..., None] * 0.2 + 0.5
    wide = tf.nn.relu6(tf.nn.conv2d(x, _weights(5, 3, 1, 22) * 6, [2, 1], "SAME") + _weights(1, 22)[0])
    dilated = tf.nn.conv2d(wide, _weights(2, 3, 22, 7), 1, "VALID", dilations=[1, 2])
    grouped = tf.nn.relu(tf.nn.conv2d(wide, _weights(3, 1, 11, 10), [1, 3], "SAME"))
    each = tf.nn.depthwise_conv2d(wide, _weights(3, 4, 22, 1), [1, 2, 2, 1], "SAME")
    doubled = tf.nn.depthwise_conv2d(dilated, _weights(2, 2, 7, 3), [1, 1, 1, 1], "VALID")
    from_one = tf.nn.depthwise_conv2d(x, _weights(4, 6, 1, 5), [1, 3, 3, 1], "SAME")
    batch = tf.nn.conv2d(tf.reshape(wide, [3, 7, 4, 22]), _weights(3, 3, 22, 37), 1, "VALID")
    # An output whose steps are finer than its sum's takes another kernel, which can shift to the left.
    steep = tf.nn.relu6(
        tf.nn.conv2d(dilated, _weights(1, 1, 7, 6) * np.geomspace(10, 3000, 6, dtype=np.float32), 1, "VALID")
    )
    steeper = tf.nn.relu6(tf.nn.depthwise_conv2d(dilated, _weights(2, 1, 7, 1) * 900, [1, 1, 1, 1], "SAME"))
    return tf.tanh(_scores(dilated, grouped, each, doubled, from_one, batch, steep - 3, steeper - 3) / 4)


def pools_and_means(x):
    x = tf.nn.conv2d(x[..., None] * 0.2 + 0.5, _weights(2, 2, 1, 5), 1, "VALID")
    pools = [
        pool(x, [3, 2], [2, 3], padding)
        for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)
        for padding in ("SAME", "VALID")
    ]
    means = [tf.reduce_mean(x, axes) for axes in ([1, 2], [1], [3], [1, 3])]
    return _scores(*pools, *means, tf.reduce_max(x, [2]), tf.reduce_min(x, [0, 1]), tf.reduce_sum(x, [2]) / 8)


def elementwise(x):
    x = x * 0.2 + 0.5
    y = x @ _weights(BANDS, BANDS)
    sums = [x + y, y - x[:, :1], x * y[:, :, :1], y * _weights(1, BANDS), tf.nn.relu(y + _weights(FRAMES, 1))]
    curves = [
        tf.sigmoid(y),
        tf.tanh(y),
        tf.nn.leaky_relu(y),
        tf.abs(y),
        y * tf.nn.relu6(y + 3) * (1 / 6),
        tf.nn.gelu(y),
    ]
    spread = tf.math.rsqrt(tf.reduce_mean(tf.math.squared_difference(x, y), -1, keepdims=True) + 0.5)
    prelu = tf.nn.relu(y) + -_weights(1, BANDS)[0] * tf.nn.relu(-y)
    return _scores(*sums, *curves, tf.maximum(x, y), tf.minimum(y, 0.25), spread, prelu)


def moves(x):
    x = tf.reshape(x @ _weights(BANDS, BANDS), [1, FRAMES, 3, 4])
    padded, mirrored = (tf.pad(x, [[0, 0], [2, 1], [0, 1], [1, 0]], mode) for mode in ("CONSTANT", "REFLECT"))
    first, second = tf.split(tf.transpose(padded, [0, 3, 1, 2]), [2, 3], 1)
    stacked = tf.stack(tf.unstack(x, axis=2)[::-1], -1)
    return _scores(first[:, :, ::3], second[:, ::-1, 1:-1], mirrored, stacked, tf.gather(x, [5, 0, 0, 9], axis=1))


def dense_and_softmax(x):
    rows = tf.nn.relu(tf.reshape(x * 0.2 + 0.5, [FRAMES, BANDS]) @ _weights(BANDS, 19) + _weights(1, 19)[0])
    whole = tf.reshape(rows, [1, -1]) @ _weights(FRAMES * 19, 70)
    return _scores(tf.nn.softmax(rows * 3), tf.nn.softmax(whole * 5), tf.nn.softmax(whole @ _weights(70, 3)))


def attention(x):
    """It has ops that C has only in float."""
    x = x * 0.2 + 0.5
    keys, values = x @ _weights(BANDS, 6), x @ _weights(BANDS, 5)
    mixed = tf.nn.softmax(tf.matmul(keys, keys, transpose_b=True)) @ values
    positive = tf.abs(mixed) + 0.1
    curves = [
        tf.exp(mixed),
        tf.math.log(positive),
        tf.sqrt(positive),
        positive**1.5,
        mixed / positive,
        tf.nn.elu(mixed),
    ]
    chosen = tf.where(mixed > values, tf.sin(mixed), -tf.cos(values)) + tf.cast(values <= 0, tf.float32)
    return _scores(*curves, chosen, tf.nn.log_softmax(mixed), tf.nn.l2_normalize(mixed, -1))


#: Those but the first that can be float or int8.
OTHERS = [pools_and_means, elementwise, moves, dense_and_softmax]


def recurrent(layer, *, frames=FRAMES, stateful=False):
    """Returns a Keras model with two such layers."""
    keras.utils.set_random_seed(0)
    return keras.Sequential([
        keras.Input((frames, BANDS), batch_size=1),
        keras.layers.Rescaling(0.2, 0.5),
        layer(7, return_sequences=True, stateful=stateful),
        layer(5, stateful=stateful),
        keras.layers.Dense(3),
    ])  # fmt: skip
