// The page's link to the service: its stream of updates, and its cameras' pictures.
import { useEffect, useState } from "./vendor/htm-preact.js";

const SILENCE_MS = 3000;
const PICTURE_EVERY_MS = 500;

// The latest update, and whether it is recent enough to believe.
export function useUpdates() {
  const [state, setState] = useState({ update: null, live: false });
  useEffect(() => {
    let stream, timer;
    const expectMore = () => {
      clearTimeout(timer);
      timer = setTimeout(() => {
        setState((last) => ({ ...last, live: false }));
        connect();
      }, SILENCE_MS);
    };
    const connect = () => {
      stream?.close();
      stream = new EventSource("api/live");
      stream.onmessage = ({ data }) => {
        setState({ update: JSON.parse(data), live: true });
        expectMore();
      };
      expectMore();
    };
    connect();
  }, []);
  return state;
}

// The address of a camera's newest heat map, or null when there is none: an old picture must not pass for a live one.
export function useHeatMap(camera) {
  const [address, setAddress] = useState(null);
  useEffect(() => {
    let shown = null;
    let running = true;
    const refresh = async () => {
      const blob = await fetch(`api/cameras/${encodeURIComponent(camera)}/heat.jpg`, {
        signal: AbortSignal.timeout(SILENCE_MS),
      })
        .then((response) => (response.ok ? response.blob() : null))
        .catch(() => null);
      if (shown) URL.revokeObjectURL(shown);
      if (!running) return;
      setAddress((shown = blob && URL.createObjectURL(blob)));
      setTimeout(refresh, PICTURE_EVERY_MS);
    };
    refresh();
    return () => (running = false);
  }, [camera]);
  return address;
}
