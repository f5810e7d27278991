package tflite.mel

import org.json.JSONObject
import org.junit.Assert.assertEquals
import org.junit.Assert.assertTrue
import kotlin.math.abs

class Errors(val mean: Double, val p99: Double, val max: Double, val unit: String) {
    override fun toString() = "mean %.5f, p99 %.5f, max %.5f %s".format(mean, p99, max, unit)
}

fun List<Errors>.worst() = Errors(maxOf { it.mean }, maxOf { it.p99 }, maxOf { it.max }, first().unit)

/** The project's tolerances for one model: in dB for levels, and otherwise in percent of the range. */
class Tolerances(private val json: JSONObject) {
    fun assertHold(got: FloatArray, expected: FloatArray, what: String): Errors {
        assertEquals("$what: the number of values", expected.size, got.size)
        assertTrue("$what: a value is not finite", got.all(Float::isFinite))
        val errors = measure(got, expected)
        for ((name, error) in mapOf("mean" to errors.mean, "p99" to errors.p99, "max" to errors.max)) {
            assertTrue("$what: $errors misses $json", !json.has(name) || error <= json.getDouble(name))
        }
        return errors
    }

    private fun measure(got: FloatArray, expected: FloatArray): Errors {
        val isLevel = json.has("db_per_unit")
        val peak = expected.max()
        val factor = if (isLevel) json.getDouble("db_per_unit") else 100.0 / (peak - expected.min())
        val errors = expected.indices
            .filter { !isLevel || (peak - expected[it]) * factor <= json.getDouble("within_db") }
            .map { abs(got[it] - expected[it]) * factor }
            .sorted()
        return Errors(errors.average(), errors[errors.lastIndex * 99 / 100], errors.last(), if (isLevel) "dB" else "%")
    }
}
