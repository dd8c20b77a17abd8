// Removes each link of siblings.html whose page does not exist.

/** A page on disk may not fetch another, but a preload tells whether it is there, and runs nothing of it. */
function existsOnDisk(href) {
  return new Promise((resolve) => {
    const preload = Object.assign(document.createElement("link"), { rel: "preload", as: "style", href });
    preload.onload = () => resolve(true);
    preload.onerror = () => resolve(false);
    document.head.append(preload);
  });
}

/** Only a 404 proves that a page is missing. A server may refuse the question for other reasons. */
async function existsOnServer(href) {
  const response = await fetch(href, { method: "HEAD" }).catch(() => null);
  return response?.status !== 404;
}

async function removeIfDead(link) {
  const exists = link.protocol === "file:" ? existsOnDisk : existsOnServer;
  if (!(await exists(link.href))) link.remove();
}

document.querySelectorAll(".siblings a").forEach(removeIfDead);
