// The page's link to the service.
import { useEffect, useState } from "./vendor/htm-preact.js";

const SILENCE_MS = 2500;
const RETRY_MS = 500;
const SIGN_IN = 4401;
const TREND_SAMPLES = 90;

// What the service last said, and whether that is recent enough to believe. A new `attempt` connects afresh.
export function useService(zones, attempt) {
  const [state, setState] = useState({ site: null, update: null, map: null, trends: [], live: false, tried: false, signedOut: false });
  const query = zones.map((zone) => `zone=${encodeURIComponent(zone)}`).join("&");
  useEffect(() => {
    let socket, timer;
    const change = (parts) => setState((last) => ({ ...last, ...(typeof parts === "function" ? parts(last) : parts) }));
    const hangUp = () => {
      clearTimeout(timer);
      socket.onmessage = socket.onclose = null;
      socket.close();
    };
    const lose = (parts) => {
      hangUp();
      change({ live: false, tried: true, ...parts });
      timer = setTimeout(connect, RETRY_MS);
    };
    const expectMore = () => {
      clearTimeout(timer);
      timer = setTimeout(lose, SILENCE_MS);
    };
    const connect = () => {
      let quickestMs = Infinity;
      socket = new WebSocket(new URL(`api/live?${query}`, location.href.replace(/^http/, "ws")));
      socket.onclose = ({ code }) => lose(code === SIGN_IN ? { signedOut: true, site: null, update: null } : {});
      socket.onmessage = ({ data }) => {
        const { site, update, map, trends } = JSON.parse(data);
        if (site) change({ site, map: null, trends: [], signedOut: false });
        if (map) change({ map });
        if (trends) change((last) => ({ trends: [...last.trends, ...trends].slice(-TREND_SAMPLES) }));
        if (!update) return;
        // Updates that queue up on a slow link still arrive steadily, and would pass for live.
        const lateMs = performance.now() - Date.parse(update.time);
        quickestMs = Math.min(quickestMs + 0.2, lateMs);
        if (lateMs - quickestMs > SILENCE_MS) return lose();
        change({ update, live: true, tried: true });
        expectMore();
      };
      expectMore();
    };
    connect();
    return hangUp;
  }, [query, attempt]);
  return state;
}
