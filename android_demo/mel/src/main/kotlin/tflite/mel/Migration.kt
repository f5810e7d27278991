// Works out what the metadata of an earlier release leaves out. No other file knows of the older formats.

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

/** Adds the keys that an earlier release left out to a model's metadata. The Spec stays as it was stored. */
internal fun migrated(json: JSONObject): JSONObject {
    val spec = json.getJSONObject("spec")
    if (json.isNull("layout")) json.put("layout", layoutOf(spec, json.getJSONObject("timing")))
    if (!json.has("clip_step")) {
        val metadata = Metadata(json)
        val clipping = if (metadata.stream == null) inferred(spec, metadata) else null
        json.put("clip_step", clipping?.step ?: JSONObject.NULL).put("clip_reach", clipping?.reach ?: JSONObject.NULL)
    }
    return json
}

/** Format 1 has no layout of its own, but its Spec tells the same. */
private fun layoutOf(spec: JSONObject, timing: JSONObject): JSONObject {
    val wholeClipStages = timing.getJSONArray("whole_clip").strings()
    return JSONObject(spec.optJSONObject("output")?.toString() ?: "{}")
        .put("frame_hop", spec.getJSONObject("frames").getInt("hop"))
        .put("has_fixed_steps", "waveform.samples" in wholeClipStages || "length" in wholeClipStages)
}

/** Returns the clipping of a file that states none. The reach errs on the short side. */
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

/** Returns each stage's name and keys, in order, whether the Spec lists its stages or has a section for each. */
private fun stagesOf(spec: JSONObject): List<Pair<String, JSONObject>> {
    val holders = spec.optJSONArray("stages")?.run { List(length(), ::optJSONObject).filterNotNull() } ?: listOf(spec)
    return holders.flatMap { holder ->
        holder.keys().asSequence().mapNotNull { name -> holder.optJSONObject(name)?.let { name to it } }.toList()
    }
}
