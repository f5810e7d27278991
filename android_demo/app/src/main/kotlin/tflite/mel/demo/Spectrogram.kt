package tflite.mel.demo

/** A picture of the latest [width] frames. One thread may add frames while another copies it. */
class Spectrogram(val width: Int, val bands: Int, private val colors: ColorMap) {
    // Each row is a ring, so a new frame moves no pixels.
    private val pixels = IntArray(width * bands) { colors.darkest }
    private var oldest = 0

    @Synchronized
    fun add(frame: FloatArray) {
        for (band in 0 until bands) pixels[(bands - 1 - band) * width + oldest] = colors.colorOf(frame[band])
        oldest = (oldest + 1) % width
    }

    /** Row by row from the top: the newest frame is on the right, and band 0 at the bottom. */
    @Synchronized
    fun copyTo(picture: IntArray) {
        for (row in 0 until bands) {
            val start = row * width
            System.arraycopy(pixels, start + oldest, picture, start, width - oldest)
            System.arraycopy(pixels, start, picture, start + width - oldest, oldest)
        }
    }
}
