// Sends requests to the server. A reply brings the review's status, which is passed on to listeners.

export let status = null;
export let isReachable = true;
const listeners = [];
const STOPPED = "Nothing more is saved, as tftm review does not answer. If it has stopped, start it again and open the new address.";

export class Refusal extends Error {
  constructor(detail, code, question) {
    super(detail[0].toUpperCase() + detail.slice(1) + (detail.endsWith(".") ? "" : "."));
    this.code = code;
    this.question = question;
  }
}

export const onStatus = (listener) => listeners.push(listener);
export const isRunning = (job) => status.running.includes(job);

export async function call(path, body = {}) {
  let response, reply;
  try {
    response = await fetch(`api/${path}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    reply = await response.json();
  } catch {
    throw new Refusal(response ? "Not saved: tftm review met an error, which its terminal shows." : STOPPED);
  } finally {
    isReachable = Boolean(response);
  }
  if (!response.ok) throw new Refusal(reply.detail, response.status, reply.question);
  // Replies may overtake each other.
  if (reply.status && reply.status.last_event >= (status?.last_event ?? 0)) {
    status = reply.status;
    for (const listener of listeners) await listener();
  }
  return reply;
}
