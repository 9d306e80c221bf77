const DURATION_S = 600;
export const NO_DATA = "no data";

/** The modes of the last `DURATION_S`, as consecutive spans. */
export class Timeline {
  readonly spans: { mode: string; durationS: number }[] = [];
  #endS: number | undefined;

  /** Append the part of the window from `startS` to `endS` that is new, after a `NO_DATA` span for any gap. */
  addWindow(mode: string, startS: number, endS: number): void {
    const previousEndS = this.#endS !== undefined && this.#endS < endS ? this.#endS : startS;
    if (startS > previousEndS) this.#appendSpan(NO_DATA, startS - previousEndS);
    this.#appendSpan(mode, endS - Math.max(startS, previousEndS));
    this.#endS = endS;
  }

  #appendSpan(mode: string, durationS: number): void {
    const { spans } = this;
    const last = spans.at(-1);
    if (last?.mode === mode) last.durationS += durationS;
    else spans.push({ mode, durationS });
    let excessS = spans.reduce((totalS, span) => totalS + span.durationS, -DURATION_S);
    while (excessS >= spans[0].durationS) excessS -= spans.splice(0, 1)[0].durationS;
    spans[0].durationS -= Math.max(excessS, 0);
  }
}
