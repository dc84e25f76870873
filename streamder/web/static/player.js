// Plays a span of a recording.
import { h } from "./dom.js";

const LONGEST = 30; // seconds

export class Player {
  // `onTime` hears the time that is playing, or null. `onChange` hears that it started, stopped or failed.
  constructor(source, recording, onTime, onChange) {
    Object.assign(this, { source, recording, onTime, onChange });
    this.element = h("audio");
  }

  async play(start, until = Infinity) {
    this.stop();
    const playing = { end: Math.min(until, start + LONGEST) };
    [this.playing, this.fault] = [playing, null];
    try {
      const [address, offset] = await this.source.clip(this.recording, start, playing.end);
      if (this.playing !== playing) return;
      this.element.src = `${address}#t=${(start - offset).toFixed(3)}`;
      await this.element.play();
      this.follow(playing, offset);
    } catch (error) {
      if (this.playing !== playing) return;
      this.playing = null;
      this.fault = `The audio cannot be played: ${this.source.live ? error.message : "is its file still in place?"}`;
    }
    this.onChange();
  }

  follow(playing, offset) {
    if (this.playing !== playing) return;
    const time = offset + this.element.currentTime;
    if (this.element.ended || time >= playing.end) return this.stop();
    this.onTime(time);
    setTimeout(() => this.follow(playing, offset), 30);
  }

  stop() {
    if (!this.playing) return;
    this.playing = null;
    this.element.pause();
    this.onTime(null);
    this.onChange();
  }
}
