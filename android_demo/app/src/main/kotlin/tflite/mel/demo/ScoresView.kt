package tflite.mel.demo

import android.content.Context
import android.graphics.Canvas
import android.graphics.Paint
import android.graphics.RectF
import android.util.AttributeSet
import android.view.View
import kotlin.math.min
import kotlin.math.roundToInt

/** A labelled bar for each of the [LatestScores]. Invalidate it to show new ones. */
class ScoresView(context: Context, attributes: AttributeSet?) : View(context, attributes) {
    private val trackColor = context.getColor(R.color.panel)
    private val barColor = context.getColor(R.color.bar)
    private val heardColor = context.getColor(R.color.bar_heard)
    private val otherColor = context.getColor(R.color.bar_other)
    private val largestText = resources.getDimension(R.dimen.score_text)
    private val corner = resources.getDimension(R.dimen.corner)
    private val percentages = List(101) { context.getString(R.string.percent, it) }
    private val fill = Paint(Paint.ANTI_ALIAS_FLAG)
    private val text = Paint(Paint.ANTI_ALIAS_FLAG).apply { color = context.getColor(R.color.text) }
    private val track = RectF()
    private var latest: LatestScores? = null
    private var scores = FloatArray(0)

    fun show(shown: LatestScores?) {
        latest = shown
        scores = FloatArray(shown?.labels?.size ?: 0)
        invalidate()
    }

    override fun onDraw(canvas: Canvas) {
        val shown = latest ?: return
        shown.copyTo(scores)
        // The gaps lie only between the bars, so that the column lines up with the spectrogram.
        val pitch = height / (scores.size - GAP)
        // The widest label and percentage take some seven text heights.
        text.textSize = min(largestText, min(0.65f * pitch, width / 7f))
        for (index in scores.indices) {
            track.set(0f, index * pitch, width.toFloat(), (index + 1 - GAP) * pitch)
            val color = when (index) {
                shown.heard -> heardColor
                scores.lastIndex -> otherColor
                else -> barColor
            }
            drawBar(canvas, shown.labels[index], scores[index].coerceIn(0f, 1f), color)
        }
    }

    private fun drawBar(canvas: Canvas, label: String, score: Float, color: Int) {
        fill.color = trackColor
        canvas.drawRoundRect(track, corner, corner, fill)
        fill.color = color
        canvas.save()
        canvas.clipRect(0f, track.top, score * track.right, track.bottom)
        canvas.drawRoundRect(track, corner, corner, fill)
        canvas.restore()

        val baseline = track.centerY() - (text.ascent() + text.descent()) / 2
        val margin = text.textSize / 2
        text.textAlign = Paint.Align.LEFT
        canvas.drawText(label, margin, baseline, text)
        text.textAlign = Paint.Align.RIGHT
        canvas.drawText(percentages[(100 * score).roundToInt()], track.right - margin, baseline, text)
    }

    private companion object {
        /** The share of a row that parts it from the next. */
        const val GAP = 0.12f
    }
}
