// Zooms and pans a sheet on its stage. Positions on the sheet are (row, column).

const MAX_SCALE = 64;
const CLICK_SLACK = 4; // the screen pixels that a pointer may slip without dragging

class Camera {
  onzoom = () => {};
  onclick = () => {};
  onhover = () => {};

  constructor(stage, sheet, height, width) {
    Object.assign(this, { stage, sheet, height, width });
    let drag = null;
    stage.onpointerdown = (event) => {
      if (event.button) return;
      stage.setPointerCapture(event.pointerId);
      drag = { x: event.clientX, y: event.clientY, left: this.left, top: this.top };
    };
    stage.onpointermove = (event) => {
      const [right, down] = drag ? [event.clientX - drag.x, event.clientY - drag.y] : [0, 0];
      if (Math.hypot(right, down) > CLICK_SLACK) drag.hasMoved = true;
      if (drag?.hasMoved) this.#place(this.scale, drag.left + right, drag.top + down);
      this.onhover(drag?.hasMoved ? null : this.#pixel(event), this.#onStage(event));
    };
    stage.onpointerup = (event) => {
      if (drag && !drag.hasMoved) this.onclick(this.#pixel(event));
      drag = null;
    };
    stage.onpointercancel = () => (drag = null);
    stage.onpointerleave = () => this.onhover(null);
    stage.onwheel = (event) => {
      if (window.top !== window && !event.ctrlKey) return; // a notebook must still scroll
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), this.#onStage(event));
    };
    new ResizeObserver(() => (this.isZoomed ? this.zoom(1) : this.fit())).observe(stage);
    this.fit();
  }

  get #fitting() {
    return Math.min(this.stage.clientWidth / this.width, this.stage.clientHeight / this.height) || 1;
  }

  fit() {
    this.#place(this.#fitting, 0, 0);
  }

  zoom(factor, [x, y] = [this.stage.clientWidth / 2, this.stage.clientHeight / 2]) {
    const scale = Math.max(Math.min(this.scale * factor, MAX_SCALE), this.#fitting);
    const growth = scale / this.scale;
    this.#place(scale, x - (x - this.left) * growth, y - (y - this.top) * growth);
  }

  #place(scale, left, top) {
    const within = (offset, room, share) => (room > 0 ? room * share : Math.min(Math.max(offset, room), 0));
    this.left = within(left, this.stage.clientWidth - scale * this.width, 0.5);
    this.top = within(top, this.stage.clientHeight - scale * this.height, 0);
    Object.assign(this, { scale, isZoomed: scale > this.#fitting });
    this.sheet.style.transform = `translate(${this.left}px, ${this.top}px) scale(${scale})`;
    this.sheet.style.imageRendering = scale >= 2 ? "pixelated" : "auto";
    this.onzoom();
  }

  #onStage({ clientX, clientY }) {
    const { left, top } = this.stage.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #pixel(event) {
    const [x, y] = this.#onStage(event);
    const [row, column] = [y - this.top, x - this.left].map((at) => Math.floor(at / this.scale));
    return row >= 0 && row < this.height && column >= 0 && column < this.width ? [row, column] : null;
  }
}
