// The address decides whether the viewer is open, so links, Back, Forward and reload all work.
const dialog = document.querySelector("dialog");
const pageTitle = document.title;
const namesPlaylist = (address) => Object.hasOwn(playlists, address.name);

function followAddress() {
  const address = readAddress();
  if (!namesPlaylist(address)) {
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

byId("close").onclick = () => dialog.close();
dialog.onclose = () => {
  if (dialog.open || !namesPlaylist(readAddress())) return; // The address has already moved on.
  closeGame();
  if (history.state.followsPage) return history.back();
  // A link from elsewhere opened the viewer, so Back would leave the page.
  history.replaceState(history.state, "", location.href.split("#")[0]);
  followAddress();
};
window.addEventListener("popstate", () => {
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
