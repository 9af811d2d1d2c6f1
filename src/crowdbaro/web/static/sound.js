// The alarm. A browser plays nothing until someone has touched the page, and the page must say so.
import { useEffect, useState } from "./vendor/htm-preact.js";

// Pitches in Hz, and the pause before they repeat. They differ in rhythm as well as in pitch.
const TUNES = {
  critical: { notes: [988, 740, 988, 740, 988], everyMs: 1600 },
  warning: { notes: [660, 660], everyMs: 4000 },
  drill: { notes: [523, 659, 784], everyMs: 4000 },
  lost: { notes: [392, 262], everyMs: 6000 },
};
const NOTE_S = 0.17;
const audio = new AudioContext();
for (const gesture of ["pointerup", "keydown"]) addEventListener(gesture, () => audio.resume(), { capture: true });

export function play(tune) {
  TUNES[tune].notes.forEach((frequency, index) => {
    const start = audio.currentTime + index * NOTE_S;
    const tone = new OscillatorNode(audio, { type: "triangle", frequency });
    const volume = new GainNode(audio, { gain: 0 });
    volume.gain.setTargetAtTime(0.5, start, 0.005).setTargetAtTime(0, start + NOTE_S * 0.7, 0.01);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + NOTE_S);
  });
}

// Repeats `tune` while there is one, and tells whether sound is blocked.
export function useAlarm(tune) {
  const [blocked, setBlocked] = useState(audio.state !== "running");
  useEffect(() => {
    (audio.onstatechange = () => setBlocked(audio.state !== "running"))();
  }, []);
  useEffect(() => {
    if (!tune || blocked) return;
    const ring = () => (play(tune), navigator.vibrate?.([200, 100, 200]));
    ring();
    const timer = setInterval(ring, TUNES[tune].everyMs);
    return () => clearInterval(timer);
  }, [tune, blocked]);
  return blocked;
}
