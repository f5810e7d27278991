package tflite.mel

/** Every error that a caller can cause. The message names the cause and the fix. */
public class MelException internal constructor(message: String, cause: Throwable? = null) :
    RuntimeException(message, cause)
