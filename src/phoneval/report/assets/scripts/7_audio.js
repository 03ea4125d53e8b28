// One player for all clips, so that two never sound at once.

let playing = null;

function playButton(utterance) {
  if (utterance.clip === null) return null;
  const button = element("button", { type: "button", className: "play" });
  button.dataset.clip = utterance.clip;
  button.setAttribute("aria-label", `Play ${utterance.id}`);
  button.setAttribute("aria-pressed", "false");
  return button;
}

function stopPlaying() {
  byId("player").pause();
  playing?.setAttribute("aria-pressed", "false");
  playing = null;
}

onEvent("click", "button.play", async (button) => {
  const wasPlaying = playing === button;
  stopPlaying();
  if (wasPlaying) return;
  playing = button;
  button.setAttribute("aria-pressed", "true");
  const player = Object.assign(byId("player"), { onended: stopPlaying });
  player.src = `data:audio/mpeg;base64,${byId(`clip-${button.dataset.clip}`).textContent}`;
  try {
    await player.play();
  } catch (error) {
    if (error.name === "AbortError") return; // Another click came first.
    stopPlaying();
    button.replaceWith("This browser cannot play the clip.");
  }
});
