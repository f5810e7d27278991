package tflite.mel.demo

import java.io.Closeable

/** Mono 16-bit audio as it happens. */
interface AudioSource : Closeable {
    /** Waits until it has filled [chunk], and throws if it cannot. */
    fun read(chunk: ShortArray)
}
