package tflite.mel

/**
 * The settings of the detector that `join --threshold` puts in a model.
 *
 * @property threshold a class is reported as its smoothed score passes this.
 * @property smooth the number of scores that are averaged.
 * @property ignored the indices of the classes that are never reported.
 */
public data class Detector(val threshold: Double, val smooth: Int, val ignored: List<Int>)
