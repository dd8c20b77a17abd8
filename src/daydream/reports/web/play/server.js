// Sends requests to the play server. It keeps no games, so any request may be sent again.

const SLOW_MS = 1500;
const RETRY_MS = 1000;
const TROUBLES = {
  slow: "Waiting for the server, which is slow or paused…",
  stopped: "The server has stopped. Start daydream play again, and this game goes on.",
};

class RequestRefused extends Error {}

/** Wait, or fail as soon as the `signal` calls the work off. */
function pause(milliseconds, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    setTimeout(resolve, milliseconds);
    signal.addEventListener("abort", () => reject(signal.reason));
  });
}

/** The status and the answer, or null if no play server is there. */
async function post(route, request, signal) {
  const headers = { "Content-Type": "application/json", "Daydream-Table": setup.table };
  const slow = setTimeout(() => showStatus("trouble", { text: TROUBLES.slow, tone: "fault" }), SLOW_MS);
  try {
    const response = await fetch(`/api/${route}`, {
      method: "POST",
      headers,
      body: JSON.stringify(request),
      signal,
    });
    return { status: response.status, answer: await response.json() };
  } catch {
    return null;
  } finally {
    clearTimeout(slow);
  }
}

/** It keeps asking while the server is away or plays another model, and says so meanwhile. */
async function askServer(route, request, signal) {
  try {
    for (;;) {
      const { status, answer } = (await post(route, request, signal)) ?? {};
      signal.throwIfAborted();
      if (status === 200) return answer;
      if (status === 409) {
        const text = `${answer.error} This game is kept, should the old one return.`;
        showStatus("trouble", { text, tone: "fault", label: "Reload", action: () => location.reload() });
      } else if (status) throw new RequestRefused(answer.error);
      else showStatus("trouble", { text: TROUBLES.stopped, tone: "fault" });
      await pause(RETRY_MS, signal);
    }
  } finally {
    showStatus("trouble", null);
  }
}

/** Run a request that is no move. `signal` cancels it, and a refusal is shown as a note. */
async function runSideRequest(work, signal) {
  try {
    await work(signal);
  } catch (error) {
    if (error instanceof RequestRefused) showStatus("note", { text: error.message, tone: "fault" });
    else if (!signal.aborted) throw error;
  }
}
