package tflite.mel.demo

import java.io.Closeable
import java.io.IOException

/** Mono 16-bit audio as it happens. */
interface AudioSource : Closeable {
    val sampleRate: Int

    /** Waits until it has filled [chunk], and throws if it cannot. */
    fun read(chunk: ShortArray)
}

/**
 * The rates that the app has models for, the best first. [deviceRate] is what AudioManager reports, if anything.
 * Android promises 44,100 Hz on every device, so that leads unless the hardware runs at 48,000 Hz or a multiple.
 */
fun ratesToTry(deviceRate: String?): List<Int> =
    if (deviceRate?.toIntOrNull() in listOf(48000, 96000, 192000)) listOf(48000, 44100) else listOf(44100, 48000)

/** The source at the first rate that opens. If none does, it throws the last one's failure. */
fun openFirst(rates: List<Int>, open: (sampleRate: Int) -> AudioSource): AudioSource {
    for (rate in rates.dropLast(1)) {
        try {
            return open(rate)
        } catch (_: IOException) {
            continue
        }
    }
    return open(rates.last())
}
