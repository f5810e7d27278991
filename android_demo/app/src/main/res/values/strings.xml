<?xml version="1.0" encoding="utf-8"?>
<resources>
    <string name="app_name">tflite-mel</string>
    <string name="spectrogram">Spectrogram, with the newest sound on the right and low bands at the bottom</string>
    <string name="scores">A bar for the score of each digit, and one for all other sound</string>
    <string name="prompt">Say a digit, zero to nine</string>
    <string name="event">%1$6.1f s\u0020\u0020%2$s</string>
    <string name="no_events">Each digit that is heard is listed here, with its time.</string>
    <string name="rate">%1$,d Hz</string>
    <string name="percent">%1$d%%</string>
    <string name="listen">Listen</string>
    <string name="self_test">Self-test</string>
    <string name="settings">Settings</string>
    <string name="starting">Starting…</string>
    <string name="refused">The live view needs the microphone. Tap Listen to be asked again, or allow it in Settings. The self-test works without it.</string>
    <string name="latency">%1$.2f ms for each chunk of %2$.0f ms, and %3$.2f ms at worst</string>
    <string name="silent">The microphone gives pure silence. It may be muted, or in use by another app.</string>
    <string name="self_test_passed">Self-test passed: the worst error against TensorFlow is %1$.4f dB, and the limit is %2$.2f dB.</string>
    <string name="self_test_failed">Self-test FAILED: the worst error against TensorFlow is %1$.4f dB, and the limit is %2$.2f dB.</string>
    <string name="credit">Trained on the Free Spoken Digit Dataset (Zohar Jackson and contributors), CC BY-SA 4.0</string>
    <string name="stopped">Stopped: %1$s</string>
</resources>
