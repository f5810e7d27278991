package tflite.mel

import kotlin.math.max
import kotlin.math.min

/** The most values that one call may frame. That is 256 MB in each of the model's largest tensors. */
private const val MAX_FRAMED_VALUES = 1L shl 26

/** Output 0 of one call, dequantized. */
internal class Output(val shape: List<Int>, val values: FloatArray)

/** Checks whole clips, and runs them on a model that does not stream. */
internal class Clips(private val model: ModelFile, private val session: Session) {
    private val metadata = model.metadata

    /** Throws unless the model can take this clip. Gives its length, in samples of each channel. */
    fun check(clip: FloatArray): Int {
        session.checkOpen()
        checkFullScale(clip, 0, clip.size)
        val samples = metadata.input.samplesIn(clip.size)
        problemWith(samples)?.let { throw MelException("The clip has $samples samples, and $it") }
        return samples
    }

    /** Runs a job on each clip of a recording. */
    fun <Result> each(recording: FloatArray, job: (FloatArray) -> Result): List<Result> {
        val channels = metadata.input.channels
        val samples = metadata.input.samplesIn(recording.size)
        val clipping = metadata.clipping
        if (clipping == null || samples < metadata.minInput) return listOf(job(recording))
        checkFullScale(recording, 0, recording.size)
        val least = metadata.minInput.toInt()
        val length = metadata.fixedSamples ?: max(clipping.reach, least)
        return clipping.starts(samples).map { start ->
            val taken = min(length, samples - start)
            val clip = FloatArray(max(taken, least) * channels)
            job(recording.copyInto(clip, 0, start * channels, (start + taken) * channels))
        }
    }

    fun run(clip: FloatArray): Output {
        val samples = metadata.fixedSamples ?: metadata.input.samplesIn(clip.size)
        val values = samples * metadata.input.channels
        val waveform = model.waveform.newBuffer(values)
        for (index in 0 until values) model.waveform.write(waveform, index, if (index < clip.size) clip[index] else 0f)
        val shape = model.resultShape(samples) ?: session.resultShape(samples)
        val result = FloatArray(shape.fold(1, Int::times))
        val outputs = Array(model.outputs.size) {
            if (it == 0) model.result.newBuffer(result.size) else model.outputs[it].newBuffer()
        }
        session.run(arrayOf(waveform), outputs)
        for (index in result.indices) result[index] = model.result.read(outputs[0], index)
        return Output(shape, result)
    }

    private fun problemWith(samples: Int): String? {
        val fixed = metadata.fixedSamples
        val isAnyLength = fixed == null && metadata.stream == null
        val upsetStage = metadata.stagesUpsetBySilence.firstOrNull()
        val framed = max(samples.toLong() * metadata.input.channels, metadata.stepsOf(samples) * metadata.steps.length)
        val result = if (metadata.labels == null) "a frame" else "scores"
        return when {
            samples < metadata.minInput ->
                "this front end needs at least ${metadata.minInput} to give $result. Use a longer clip, or pad it."
            fixed != null && samples > fixed ->
                "this model takes at most $fixed. Use clips(), or convert with no length or with --stream."
            fixed != null && samples < fixed && upsetStage != null ->
                "this model takes exactly $fixed. Padding with silence would change what the '$upsetStage' stage " +
                    "gives. Convert with no length instead."
            isAnyLength && samples > metadata.input.longestClip ->
                "this model resamples at most ${metadata.input.longestClip} in one call. " +
                    "Cut the clip, or convert with --stream."
            isAnyLength && framed > MAX_FRAMED_VALUES ->
                "that takes too much memory for one call. Cut the clip, or convert with --stream."
            else -> null
        }
    }
}
