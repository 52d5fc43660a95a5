// The address decides whether the viewer is open, so links, Back, Forward and reload all work.
const dialog = document.querySelector("dialog");
const pageTitle = document.title;

function followAddress() {
  const address = readAddress();
  if (!Object.hasOwn(playlists, address.name)) {
    closeGame();
    dialog.close();
    document.title = pageTitle;
    return;
  }
  if (!dialog.open) dialog.showModal();
  document.title = playlists[address.name].title;
  openPlaylist(address);
}

/** Notes in a new history entry whether the entry before it is this page with the viewer closed. */
function markHistory(followsPage) {
  if (!history.state) history.replaceState({ followsPage }, "");
}

function closeViewer() {
  if (!dialog.open) return;
  closeGame();
  if (history.state.followsPage) {
    dialog.close();
    history.back();
  } else {
    // A link from elsewhere opened the viewer, so Back would leave the page.
    history.replaceState(history.state, "", location.href.split("#")[0]);
    followAddress();
  }
}

byId("close").onclick = closeViewer;
dialog.oncancel = (event) => {
  event.preventDefault();
  closeViewer();
};
window.addEventListener("hashchange", () => {
  markHistory(!dialog.open);
  followAddress();
});
markHistory(false);
followAddress();

// The cross table scrolls sideways, under its column of names.
const crossTable = document.querySelector("#cross-table .scrolls");

function markHiddenColumns() {
  const hiddenWidth = crossTable.scrollWidth - crossTable.clientWidth;
  byId("scroll-hint").hidden = hiddenWidth <= 0;
  crossTable.classList.toggle("has-more", hiddenWidth - crossTable.scrollLeft > 1);
}

crossTable.addEventListener("scroll", markHiddenColumns);
new ResizeObserver(markHiddenColumns).observe(crossTable);
crossTable.addEventListener("focusin", ({ target }) => {
  // Browsers leave a cell that is partly covered where it is.
  if (target.matches("a:focus-visible")) target.scrollIntoView({ block: "nearest", inline: "nearest" });
});
