// An audio worklet. It hands the microphone's samples to the page, some blocks at a time.

const BLOCKS = 8;

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    blocks = [];

    process([[block]]) {
      if (block) this.blocks.push(block.slice());
      if (this.blocks.length === BLOCKS) this.port.postMessage(this.blocks.splice(0));
      return true;
    }
  },
);
