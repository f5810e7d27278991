package tflite.mel.demo

import android.content.Context
import android.graphics.Bitmap
import android.graphics.Canvas
import android.graphics.Paint
import android.graphics.Rect
import android.util.AttributeSet
import android.view.View

/** Stretches a [Spectrogram] over itself. Invalidate it to show new frames. */
class SpectrogramView(context: Context, attributes: AttributeSet?) : View(context, attributes) {
    private class Picture(val source: Spectrogram) {
        val pixels = IntArray(source.width * source.bands)
        val bitmap: Bitmap = Bitmap.createBitmap(source.width, source.bands, Bitmap.Config.ARGB_8888)
    }

    private val paint = Paint(Paint.FILTER_BITMAP_FLAG)
    private val bounds = Rect()
    private var picture: Picture? = null

    fun show(spectrogram: Spectrogram?) {
        picture = spectrogram?.let(::Picture)
        invalidate()
    }

    override fun onDraw(canvas: Canvas) {
        val shown = picture ?: return
        val source = shown.source
        source.copyTo(shown.pixels)
        shown.bitmap.setPixels(shown.pixels, 0, source.width, 0, 0, source.width, source.bands)
        bounds.set(0, 0, width, height)
        canvas.drawBitmap(shown.bitmap, null, bounds, paint)
    }
}
