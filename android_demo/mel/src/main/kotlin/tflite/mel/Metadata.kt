package tflite.mel

import org.json.JSONObject

/** What a model says about itself. The project's docs/model-file.md describes each key. */
internal class Metadata(json: JSONObject) {
    private val options = json.getJSONObject("options")
    private val timing = json.getJSONObject("timing")

    // Format 1 has no layout of its own, but its Spec tells the same.
    private val layout = json.optJSONObject("layout")
    private val axes = layout ?: json.getJSONObject("spec").optJSONObject("output")

    val spec: String = json.getJSONObject("spec").toString()
    val isJoined = !json.isNull("labels")
    val batch = options.getInt("batch")
    val fixedSamples = if (options.isNull("samples")) null else options.getInt("samples")
    val stream = if (options.isNull("stream")) null else StreamLayout(options.getInt("stream"), json)

    val sampleRate = timing.getInt("sample_rate")
    val minSamples = timing.getInt("min_samples")
    val timeAxis = timing.getInt("time_axis")
    private val wholeClipStages = timing.strings("whole_clip")
    val stagesUpsetBySilence = timing.strings("upset_by_silence")
    val steps = with(timing.getJSONObject("steps")) {
        val padMode = PadMode.valueOf(getString("pad_mode").uppercase())
        Framing(getInt("length"), getInt("hop"), getInt("before"), getInt("after"), padMode)
    }
    val hop = layout?.getInt("frame_hop") ?: json.getJSONObject("spec").getJSONObject("frames").getInt("hop")
    val bandsFirst = axes?.optBoolean("bands_first") ?: false
    val hasChannelAxis = axes?.optBoolean("channel_axis") ?: false
    val hasFixedSteps = layout?.getBoolean("has_fixed_steps")
        ?: ("waveform.samples" in wholeClipStages || "length" in wholeClipStages)
}

/** The project's docs/streaming.md explains these. */
internal class StreamLayout(val chunkSamples: Int, metadata: JSONObject) {
    private val json = metadata.getJSONObject("stream")

    val history = json.getInt("history")
    val warmUpFrames = json.getInt("warm_up_frames")
    val preemphasis = json.getDouble("preemphasis")
    val extrapolates = json.optBoolean("extrapolates")
    val overrunIndex = if (json.isNull("overrun_index")) null else json.getInt("overrun_index")
}

private fun JSONObject.strings(key: String): List<String> = with(getJSONArray(key)) { List(length(), ::getString) }
