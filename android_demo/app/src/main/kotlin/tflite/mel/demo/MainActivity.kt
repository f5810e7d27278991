package tflite.mel.demo

import android.Manifest.permission.RECORD_AUDIO
import android.app.Activity
import android.content.Intent
import android.content.pm.PackageManager
import android.media.AudioManager
import android.net.Uri
import android.os.Bundle
import android.provider.Settings
import android.util.Log
import android.view.View
import android.widget.TextView

private const val HAS_ASKED = "hasAsked"
private const val IS_LISTENING = "isListening"
private const val EVENTS_SHOWN = 4

/** Asks for the microphone, and keeps one job running while it is in front: the live view or the self-test. */
class MainActivity : Activity() {
    private val worker = Worker()
    private val bundled = Bundled { assets.open(it) }
    private lateinit var spectrogramView: SpectrogramView
    private lateinit var scoresView: ScoresView
    private lateinit var headline: TextView
    private lateinit var eventList: TextView
    private lateinit var rate: TextView
    private lateinit var status: TextView
    private lateinit var settingsButton: View
    private var currentDisplay: Display? = null
    private var isListening = true

    // The dialog pauses and resumes this activity, so asking on every resume would never end.
    private var hasAsked = false

    override fun onCreate(savedInstanceState: Bundle?) {
        super.onCreate(savedInstanceState)
        savedInstanceState?.let {
            hasAsked = it.getBoolean(HAS_ASKED)
            isListening = it.getBoolean(IS_LISTENING)
        }
        setContentView(R.layout.main)
        spectrogramView = view(R.id.spectrogram) as SpectrogramView
        scoresView = view(R.id.scores) as ScoresView
        // Rounds the picture's corners as its background's are. Layouts have this attribute only from Android 12.
        spectrogramView.clipToOutline = true
        headline = view(R.id.headline) as TextView
        eventList = view(R.id.events) as TextView
        eventList.setLines(EVENTS_SHOWN)
        rate = view(R.id.rate) as TextView
        status = view(R.id.status) as TextView
        settingsButton = view(R.id.settings)
        view(R.id.listen).setOnClickListener { switchTo(listening = true) }
        view(R.id.self_test).setOnClickListener { switchTo(listening = false) }
        settingsButton.setOnClickListener {
            startActivity(Intent(Settings.ACTION_APPLICATION_DETAILS_SETTINGS, Uri.parse("package:$packageName")))
        }
    }

    override fun onSaveInstanceState(outState: Bundle) {
        super.onSaveInstanceState(outState)
        outState.putBoolean(HAS_ASKED, hasAsked)
        outState.putBoolean(IS_LISTENING, isListening)
    }

    // This also follows the permission dialog and the Settings page, so it sees either's answer.
    override fun onResume() {
        super.onResume()
        start()
    }

    override fun onPause() {
        stop()
        super.onPause()
    }

    override fun onDestroy() {
        worker.shutDown()
        super.onDestroy()
    }

    private fun switchTo(listening: Boolean) {
        isListening = listening
        if (listening) hasAsked = false
        start()
    }

    private fun start() {
        stop()
        val isRefused = isListening && checkSelfPermission(RECORD_AUDIO) != PackageManager.PERMISSION_GRANTED
        settingsButton.visibility = if (isRefused) View.VISIBLE else View.GONE
        status.setText(if (isRefused) R.string.refused else R.string.starting)
        headline.setText(if (isListening) R.string.prompt else R.string.self_test)
        scoresView.visibility = if (isListening) View.VISIBLE else View.GONE
        eventList.visibility = scoresView.visibility
        val rates = ratesToTry(deviceRate())
        when {
            isRefused -> askOnce()
            isListening -> startJob { display -> listen(openFirst(rates, ::Microphone), bundled, display) }
            else -> startJob { display -> selfTest(rates.first(), bundled, display) }
        }
    }

    /** Android reports only the output's own rate, which the input of most devices shares. */
    private fun deviceRate(): String? =
        getSystemService(AudioManager::class.java)?.getProperty(AudioManager.PROPERTY_OUTPUT_SAMPLE_RATE)

    private fun askOnce() {
        if (hasAsked) return
        hasAsked = true
        requestPermissions(arrayOf(RECORD_AUDIO), 0)
    }

    private fun startJob(job: (Display) -> Unit) {
        val display = JobDisplay()
        currentDisplay = display
        worker.start(onFailure = display::report) { job(display) }
    }

    /** The job closes its microphone and interpreters as it ends, within one chunk. */
    private fun stop() {
        worker.stop()
        currentDisplay = null
        spectrogramView.show(null)
        scoresView.show(null)
        eventList.text = null
        rate.text = null
    }

    private fun view(id: Int): View = findViewById(id)

    private inner class JobDisplay : Display {
        private var events = emptyList<String>()

        override fun show(spectrogram: Spectrogram, scores: LatestScores?, sampleRate: Int) = whileCurrent {
            spectrogramView.show(spectrogram)
            scoresView.show(scores)
            rate.text = getString(R.string.rate, sampleRate)
        }

        override fun redraw() {
            spectrogramView.postInvalidateOnAnimation()
            scoresView.postInvalidateOnAnimation()
        }

        override fun heard(word: String, seconds: Double) = whileCurrent {
            events = (events + getString(R.string.event, seconds, word)).takeLast(EVENTS_SHOWN)
            eventList.text = events.joinToString("\n")
        }

        override fun report(reading: Reading) = whileCurrent {
            status.text = with(reading) {
                if (isSilent) getString(R.string.silent) else getString(R.string.latency, meanMs, chunkMs, worstMs)
            }
        }

        override fun report(result: SelfTestResult) = whileCurrent {
            val message = if (result.passed) R.string.self_test_passed else R.string.self_test_failed
            status.text = getString(message, result.worstErrorDb, LIMIT_DB)
        }

        fun report(failure: Throwable) {
            Log.e("tflite-mel", "The job stopped", failure)
            whileCurrent { status.text = getString(R.string.stopped, failure.message ?: failure.toString()) }
        }

        /** On the UI thread. A job that was stopped may still be speaking, and must not overwrite the next. */
        private fun whileCurrent(update: () -> Unit) = runOnUiThread { if (currentDisplay === this) update() }
    }
}
