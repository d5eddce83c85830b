// Where a page's texts and pictures lie, for a person to click them on a picture of it.

const MOST_BOXES = 2500;

/** @param {number} height That of the picture. */
function boxesOf(height) {
  const places = new Set(descendants(document.body).filter(element => element instanceof HTMLImageElement || ownText(element)).map(element => (ownText(element) ? wholeOf(element) : element)));
  const boxes = [...places].flatMap(element => {
    const isPicture = element instanceof HTMLImageElement;
    const value = isPicture ? element.src : shownText(element);
    const path = [element, ...ancestors(element).slice(0, 3)];
    if (!value || value.length > 2000 || element.closest(UNSHOWN) || path.some(at => isStruck(at, SEEN) || isHidden(at, SEEN))) return [];
    const range = document.createRange();
    range.selectNodeContents(element);
    const { x, y, width, height: high } = (isPicture ? element : range).getBoundingClientRect();
    const box = [x + scrollX, y + scrollY, width, high].map(Math.round);
    return width > 1 && high > 1 && box[0] >= 0 && box[0] < innerWidth && box[1] >= 0 && box[1] < height ? [{ value, box }] : [];
  });
  return boxes.slice(0, MOST_BOXES);
}
