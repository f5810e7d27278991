package tflite.mel.demo

import android.annotation.SuppressLint
import android.media.AudioFormat
import android.media.AudioRecord
import android.media.MediaRecorder
import java.io.IOException
import kotlin.math.max

private const val CHANNELS = AudioFormat.CHANNEL_IN_MONO
private const val ENCODING = AudioFormat.ENCODING_PCM_16BIT

/** Records from when it is made until it is closed. The caller must hold the RECORD_AUDIO permission. */
@SuppressLint("MissingPermission")
class Microphone(override val sampleRate: Int) : AudioSource {
    private val record: AudioRecord

    init {
        val leastBytes = AudioRecord.getMinBufferSize(sampleRate, CHANNELS, ENCODING)
        if (leastBytes <= 0) throw IOException("This device cannot record at $sampleRate Hz.")
        // Half a second of room loses no audio in a stall, and adds no delay.
        val bufferBytes = max(leastBytes, sampleRate / 2 * Short.SIZE_BYTES)
        // This source has no automatic gain or noise suppression to change the features.
        record = AudioRecord(MediaRecorder.AudioSource.VOICE_RECOGNITION, sampleRate, CHANNELS, ENCODING, bufferBytes)
        if (record.state == AudioRecord.STATE_INITIALIZED) record.startRecording()
        if (record.recordingState != AudioRecord.RECORDSTATE_RECORDING) {
            record.release()
            throw IOException("The microphone did not start. Close any other app that records, and tap Listen.")
        }
    }

    override fun read(chunk: ShortArray) {
        var filled = 0
        while (filled < chunk.size) {
            val result = record.read(chunk, filled, chunk.size - filled)
            if (result <= 0) throw IOException("The microphone failed with code $result. Tap Listen to try again.")
            filled += result
        }
    }

    override fun close() = record.release()
}
