package tflite.mel

import java.io.Closeable
import java.nio.ByteBuffer

/** What runs a model. The default is LiteRT's `Interpreter`. Calls never overlap. */
public interface Engine : Closeable {
    /** Gives input 0 the shape `[1, samples]`. Only a model of any length is resized. */
    public fun resize(samples: Int)

    /**
     * Gives input 0 this shape, and returns the shape that output 0 then has.
     *
     * Only a model of any length needs it, and only one that takes several channels, flattens its features, or has a
     * `limit` stage or a `multiple` stage after the first.
     */
    public fun resize(shape: IntArray): IntArray =
        throw UnsupportedOperationException("it needs Engine.resize(shape), which this Engine does not override")

    /**
     * Runs the model once, and throws if that fails.
     *
     * Tensors are in the file's order. Each buffer is direct, in native byte order, at position 0, and exactly its
     * tensor's size.
     */
    public fun run(inputs: Array<ByteBuffer>, outputs: Array<ByteBuffer>)
}
