// TensorFlow's microfrontend, with micro_speech's settings and a hop of 10 ms.
#include <string.h>

#include "contender.h"
#include "tensorflow/lite/experimental/microfrontend/lib/frontend.h"
#include "tensorflow/lite/experimental/microfrontend/lib/frontend_util.h"

static FrontendState state;
feature features[BANDS];

void start(void) {
  FrontendConfig config;
  FrontendFillConfigWithDefaults(&config);
  config.window.size_ms = 30;
  config.window.step_size_ms = 10;
  config.filterbank.num_channels = BANDS;
  config.pcan_gain_control.enable_pcan = 1;
  FrontendPopulateState(&config, &state, 16000);
}

void take_hop(const sample *hop) {
  size_t taken;
  const FrontendOutput frame = FrontendProcessSamples(&state, hop, 160, &taken);
  memcpy(features, frame.values, frame.size * sizeof *features);
}
