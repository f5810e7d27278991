package tflite.mel.demo

import kotlin.math.roundToInt

/** Evenly spaced colours of matplotlib's magma, which brightens steadily from black to pale yellow. */
private val STOPS = intArrayOf(0x000004, 0x1C1044, 0x4F127B, 0x812581, 0xB5367A, 0xE55064, 0xFB8761, 0xFEC287, 0xFCFDBF)
private const val OPAQUE = 0xFF shl 24

/** Values to ARGB colours. Those outside the range get its ends' colours. */
class ColorMap(private val low: Float, private val high: Float) {
    private val colors = IntArray(256) { blend(it / 255f * STOPS.lastIndex) }

    val darkest = colors.first()

    fun colorOf(value: Float): Int =
        colors[((value - low) / (high - low) * colors.size).toInt().coerceIn(0, colors.lastIndex)]

    private fun blend(position: Float): Int {
        val below = position.toInt().coerceAtMost(STOPS.lastIndex - 1)
        var color = OPAQUE
        for (shift in 0..16 step 8) {
            val from = STOPS[below] shr shift and 0xFF
            val to = STOPS[below + 1] shr shift and 0xFF
            color = color or ((from + (to - from) * (position - below)).roundToInt() shl shift)
        }
        return color
    }
}
