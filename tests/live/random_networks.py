"""Seeded random networks over a window of frames, and the oracle for them: the original file, window by window."""

import random

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tflite_mel.converters.joined.trained import converter_for


def random_network(seed, bands, *, bands_first=False):
    """Returns a function of one window and the window's shape. Its first layer always slides, and others may not."""
    pick = random.Random(seed)
    frames, time = pick.randint(24, 40), 2 if bands_first else 1
    as_channels = not bands_first and pick.random() < 0.5

    def network(x):
        pick, numbers = random.Random(seed), np.random.default_rng(seed)

        def weights(*shape):
            return (numbers.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))).astype(np.float32)

        def along_time(own, other=1):
            return [own, other] if time == 1 else [other, own]

        def sizes(x):
            """Returns a kernel, strides and dilations that leave some rows."""
            kernel = pick.randint(1, min(4, max(1, x.shape[time] // 4)))
            stride, dilation = pick.choice([(1, 1), (1, 1), (2, 1), (3, 1), (1, 2), (1, 3)] if kernel > 1 else [(1, 1)])
            return along_time(kernel, min(x.shape[3 - time], pick.choice([1, 3]))), stride, dilation

        def convolve(x, padding="VALID"):
            kernel, stride, dilation = sizes(x)
            taps, strides = weights(*kernel, x.shape[3], pick.choice([3, 4, 8])), along_time(stride)
            x = tf.nn.conv2d(x, taps, strides, padding, dilations=along_time(dilation))
            return tf.nn.relu(x + weights(1, x.shape[3])[0] / 3)

        def depthwise(x):
            kernel, stride, dilation = sizes(x)
            taps, stride = weights(*kernel, x.shape[3], 1) * 2, stride if x.shape[3 - time] == 1 else 1
            dilations = [1, *along_time(dilation), 1]
            return tf.raw_ops.DepthwiseConv2dNative(
                input=x, filter=taps, strides=[1, stride, stride, 1], padding="VALID", dilations=dilations
            )

        def pool(x):
            kernel, stride, _ = sizes(x)
            return pick.choice([tf.nn.max_pool2d, tf.nn.avg_pool2d])(x, kernel, along_time(stride), "VALID")

        def branches(x):
            """A residual sum or a concatenation, whose shorter way is cropped at the start, the end or both."""
            length = min(3, x.shape[time])
            long, start = (
                tf.nn.conv2d(x, weights(*along_time(length), x.shape[3], x.shape[3]), 1, "VALID"),
                pick.randrange(length),
            )
            rows = slice(start, start + long.shape[time])
            short = x[:, rows] if time == 1 else x[:, :, rows]
            return pick.choice([tf.add, tf.multiply, lambda a, b: tf.concat([a, b], 3)])(tf.tanh(long), short)

        def dense(x):
            if time == 2:
                return tf.transpose(tf.nn.sigmoid(tf.transpose(x, [0, 2, 1, 3])), [0, 2, 1, 3])
            flat = tf.reshape(x, [x.shape[1], -1]) @ weights(x.shape[2] * x.shape[3], 6)
            return tf.reshape(tf.nn.relu6(flat), [1, x.shape[1], *pick.choice([(1, 6), (3, 2)])])

        def padded(x):
            return convolve(x, "SAME")

        def centred(x):
            return (
                x
                - tf.reduce_mean(x, pick.choice([time, 3 - time if x.shape[3 - time] > 1 else time]), keepdims=True) / 2
            )

        x = convolve((x[:, :, None] if as_channels else x[..., None]) * 0.2 + 0.5)
        for _ in range(pick.randint(2, 5)):
            x = pick.choices([convolve, depthwise, pool, branches, dense, padded, centred], [3, 3, 2, 4, 2, 1, 1])[0](x)
        x = tf.reshape(x, [1, -1]) if pick.random() < 0.7 else tf.reduce_mean(x, [1, 2])
        return x @ weights(x.shape[1], 4)

    return network, (1, bands, frames) if bands_first else (1, frames, bands)


def as_tflite(network, shape, examples=(), dtype=tf.int8):
    """Converts with TensorFlow's own converter, to integers throughout if there are `examples`."""
    converter = converter_for(network, [shape])
    if len(examples):
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([x.reshape(shape).astype(np.float32)] for x in examples)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = dtype
    return converter.convert()


def on_reference_kernels(content):
    """Returns a function from a model's inputs to its outputs."""
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    given, taken = interpreter.get_input_details(), interpreter.get_output_details()

    def run(*inputs):
        for details, x in zip(given, inputs, strict=True):
            scale, zero_point = details["quantization"]
            if scale and x.dtype.kind == "f":
                limits, steps = np.iinfo(details["dtype"]), x / np.float32(scale)
                x = np.clip(
                    np.sign(steps) * np.floor(abs(steps.astype(float)) + 0.5) + zero_point, limits.min, limits.max
                )
            interpreter.set_tensor(details["index"], x.astype(details["dtype"]).reshape(details["shape"]))
        interpreter.invoke()
        return [interpreter.get_tensor(details["index"]) for details in taken]

    return run


def each_call(joined, audio):
    """Returns each call's outputs after the warm-up, driving the file as docs/streaming.md says."""
    run, count, calls = on_reference_kernels(joined.content), len(joined.inputs) - 1, []
    states = [np.zeros(info.shape, info.dtype) for info in joined.inputs[1:]]
    for chunk in audio[: len(audio) - len(audio) % joined.options.stream].reshape(-1, joined.options.stream):
        calls.append(run(chunk, *states))
        states = calls[-1][-count:]
    return calls[joined.warm_up_calls or 0 :]
