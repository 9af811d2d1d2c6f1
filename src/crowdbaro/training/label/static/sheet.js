// One picture's heads, their history, and saving them.
const RETRY_MS = 2000;

export async function request(address, options) {
  const response = await fetch(address, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export class Sheet {
  past = [];
  future = [];
  unsaved = false;
  #saving = Promise.resolve();

  // `report` is called with null after each save, or with why it failed.
  constructor(index, heads, report) {
    Object.assign(this, { index, heads, report });
  }

  change(heads) {
    this.past.push(this.heads);
    this.future = [];
    this.heads = heads;
    return this.save();
  }

  undo = () => this.#step(this.past, this.future);
  redo = () => this.#step(this.future, this.past);

  #step(from, to) {
    if (!from.length) return;
    to.push(this.heads);
    this.heads = from.pop();
    this.save();
  }

  // Saves go one after another, so that an older one never lands last.
  save() {
    this.unsaved = true;
    return (this.#saving = this.#saving.then(() => this.#send()));
  }

  settled() {
    return this.#saving;
  }

  async #send() {
    if (!this.unsaved) return;
    const sent = this.heads;
    try {
      const response = await request(`api/pictures/${this.index}/heads`, { method: "PUT", body: JSON.stringify({ heads: sent }) });
      const boxes = await response.json();
      if (this.heads !== sent) return;
      this.heads = sent.map((head, index) => (head.box && !head.sized ? head : { ...head, box: boxes?.[index], sized: true }));
      this.unsaved = false;
      this.report(null);
    } catch (error) {
      this.report(error.message);
      setTimeout(() => this.unsaved && this.save(), RETRY_MS);
    }
  }
}
