// Waits for a run or a call: in the step if it is quick, else with the Zap paused.

const { setTimeout: sleep } = require("node:timers/promises");
const { get, request } = require("./api");

const BRIEF_MS = 2000;
const EDITOR_MS = 15_000;
const FIRST_PAUSE_MS = 100;

/**
 * The record once it is ready, or as it stands when the step has waited long enough.
 * @template {Run | Call} T
 * @param {Z} z
 * @param {Bundle} bundle
 * @param {"runs" | "calls"} collection
 * @param {T} record
 * @param {(record: T) => boolean} isReady
 * @returns {Promise<T>}
 */
const waitBriefly = async (z, bundle, collection, record, isReady) => {
  const end = Date.now() + (bundle.meta?.isLoadingSample ? EDITOR_MS : BRIEF_MS);
  let latest = record;
  for (let pause = FIRST_PAUSE_MS; !isReady(latest) && Date.now() < end; pause *= 2) {
    await sleep(Math.max(1, Math.min(pause, end - Date.now())));
    latest = await get(z, bundle, [collection, record.id]);
  }
  return latest;
};

/**
 * Pauses the Zap until the record is finished. Asking for the URL is what pauses it, and cannot
 * be undone. The editor is never paused.
 * @param {Z} z
 * @param {Bundle} bundle
 * @param {"runs" | "calls"} collection
 * @param {Run | Call} record
 */
const pauseUntilFinished = async (z, bundle, collection, record) => {
  if (!bundle.meta?.isLoadingSample) {
    const body = { url: z.generateCallbackUrl() };
    await request(z, bundle, "POST", [collection, record.id, "callbacks"], { body });
  }
};

/**
 * The record that a paused Zap waited for. It is read from the host, so a forged callback
 * cannot supply an outcome.
 * @param {Z} z
 * @param {Bundle} bundle
 * @param {"runs" | "calls"} collection
 * @param {(record: any) => boolean} isFinished
 */
const resumed = async (z, bundle, collection, isFinished) => {
  const record = await get(z, bundle, [collection, bundle.outputData?.id]);
  if (!isFinished(record)) {
    throw new z.errors.Error(
      `The Zap was resumed while ${record.id} is still ${record.status}. Replay this step.`,
      "not_finished",
    );
  }
  return record;
};

module.exports = { pauseUntilFinished, resumed, waitBriefly };
