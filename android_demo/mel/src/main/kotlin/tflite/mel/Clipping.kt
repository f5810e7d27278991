package tflite.mel

import org.json.JSONObject
import kotlin.math.max
import kotlin.math.min

/** The stages that cut a clip, each with the key that says after how many samples or frames. */
private val CUTS = mapOf("waveform" to "samples", "length" to "frames", "limit" to "most", "frame_range" to "stop")
private val CUT_IN_A_BRANCH = Regex("^branches.*(samples|length|limit|stop)")
private const val ENDLESS = Long.MAX_VALUE

/** Framing leaves out what does not fill a hop. Up to this long, that is no gap. */
private const val REMAINDER_SECONDS = 0.05

/**
 * How a recording is cut for a model that hears only so much in one call. Sizes count input samples.
 *
 * @property step from one clip's start to the next one's. It is null if the file does not tell.
 * @property reach a clip's features cover it up to this sample. A recording that is no longer is one clip.
 */
internal class Clipping(val step: Int?, val reach: Int) {
    /** The first sample of each clip of a recording of this length. */
    fun starts(samples: Int): List<Int> {
        if (samples <= reach) return listOf(0)
        if (step == null) {
            throw MelException(
                "The recording has $samples samples, and one call is sure to cover only $reach. This model's file " +
                    "does not say where its next clip starts. Convert it again with a current tflite-mel.",
            )
        }
        return List(2 + (samples - reach - 1) / step) { it * step }
    }
}

/** It is null for a model that takes any recording whole. */
internal fun clippingOf(json: JSONObject, metadata: Metadata): Clipping? = when {
    metadata.stream != null -> null
    !json.has("clip_step") -> inferred(json.getJSONObject("spec"), metadata)
    json.isNull("clip_step") -> null
    else -> Clipping(json.getLong("clip_step").saturated(), json.getLong("clip_reach").saturated())
}

/** The clipping of a file that states none. The reach errs on the short side. */
private fun inferred(spec: JSONObject, metadata: Metadata): Clipping? {
    val fixed = metadata.fixedSamples?.let { metadata.input.resampled(it.toLong()) } ?: ENDLESS
    val cut = firstCut(spec, metadata)
    val taken = min(fixed, cut.kept)
    if (taken == ENDLESS) return null
    val framed = with(metadata.steps) { (count(metadata.padded(taken)) - 1) * hop + length - before }
    val hasTail = taken - framed > REMAINDER_SECONDS * metadata.specRate
    val covered = if (hasTail) framed else taken
    val reach = metadata.fixedSamples.takeIf { covered == fixed } ?: metadata.input.inputWithin(covered).saturated()
    return Clipping(reach.takeIf { !hasTail && (cut.isExact || fixed <= cut.kept) }, reach)
}

/** The samples that a Spec's cuts surely keep, and whether they keep exactly so many. */
private class Cut(val kept: Long, val isExact: Boolean = false)

private fun firstCut(spec: JSONObject, metadata: Metadata): Cut {
    var cut = Cut(if (metadata.wholeClipStages.any(CUT_IN_A_BRANCH::containsMatchIn)) 0 else ENDLESS)
    var hop = 1L
    var added = 0L
    for ((index, stage) in stagesOf(spec).withIndex()) {
        val (name, keys) = stage
        val count = CUTS[name]?.let(keys::optLong) ?: 0
        val kept = count * hop - added
        if (count > 0 && kept < cut.kept) cut = Cut(kept, isExact = index == 0 && name == "waveform")
        if (name == "pad") added += hop * max(0, keys.optLong("before"))
        hop *= keys.optLong("hop", 1)
    }
    return cut
}

/** Each stage's name and keys, in order, whether the Spec lists its stages or has a section for each. */
private fun stagesOf(spec: JSONObject): List<Pair<String, JSONObject>> {
    val holders = spec.optJSONArray("stages")?.run { List(length(), ::optJSONObject).filterNotNull() } ?: listOf(spec)
    return holders.flatMap { holder ->
        holder.keys().asSequence().mapNotNull { name -> holder.optJSONObject(name)?.let { name to it } }.toList()
    }
}

private fun Long.saturated(): Int = coerceIn(0, Int.MAX_VALUE.toLong()).toInt()
