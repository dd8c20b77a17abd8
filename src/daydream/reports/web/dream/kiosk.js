// Kiosk mode hides the controls. It shows how to leave whenever someone touches a key or the pointer.

const HINT_MS = 6000;
let hintTimer;

const inKiosk = () => document.body.classList.contains("kiosk");

function hintAtLeaving() {
  $("leave").classList.remove("unasked");
  clearTimeout(hintTimer);
  hintTimer = setTimeout(() => $("leave").classList.add("unasked"), HINT_MS);
}

function showKiosk(on) {
  document.body.classList.toggle("kiosk", on);
  if (!on) return document.fullscreenElement && document.exitFullscreen();
  hintAtLeaving();
  document.activeElement.blur(); // a hidden button would keep the space bar
  // A browser grants the full screen only to a click or a key; the kiosk works in a window too.
  if (navigator.userActivation?.isActive) document.documentElement.requestFullscreen?.().catch(() => {});
}

function onLeavingKiosk(leave) {
  // A double click on the Kiosk button ends in the kiosk, but it did not begin there.
  let beganInKiosk = false;
  addEventListener("click", (event) => event.detail <= 1 && (beganInKiosk = inKiosk()), true);
  addEventListener("dblclick", () => beganInKiosk && inKiosk() && leave());
  document.onfullscreenchange = () => document.fullscreenElement || leave();
  for (const type of ["keydown", "pointermove", "pointerdown"])
    addEventListener(type, () => inKiosk() && hintAtLeaving());
}
