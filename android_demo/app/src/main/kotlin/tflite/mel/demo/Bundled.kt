package tflite.mel.demo

import org.json.JSONObject
import java.io.InputStream
import java.nio.ByteBuffer
import java.nio.ByteOrder

/** What the features' values mean: the dB in one unit, and the values of silence and of loud speech. */
class Levels(val dbPerUnit: Float, val quietest: Float, val loudest: Float)

/** Reads the files that make_assets.py writes. */
class Bundled(private val open: (name: String) -> InputStream) {
    fun spectrogramModel(sampleRate: Int): ByteArray = bytes("mel-$sampleRate.tflite")

    fun keywordModel(sampleRate: Int): ByteArray = bytes("keywords-$sampleRate.tflite")

    fun clip(): ShortArray = with(littleEndian("clip.s16le").asShortBuffer()) { ShortArray(limit()).also { get(it) } }

    /** The clip's features at this rate, frame after frame, from soxr and the full TensorFlow graph. */
    fun features(sampleRate: Int): FloatArray =
        with(littleEndian("features-$sampleRate.f32le").asFloatBuffer()) { FloatArray(limit()).also { get(it) } }

    fun levels(): Levels = with(JSONObject(String(bytes("levels.json")))) {
        Levels(getDouble("db_per_unit").toFloat(), getDouble("quietest").toFloat(), getDouble("loudest").toFloat())
    }

    private fun bytes(name: String) = open(name).use { it.readBytes() }

    private fun littleEndian(name: String) = ByteBuffer.wrap(bytes(name)).order(ByteOrder.LITTLE_ENDIAN)
}
