// The first click of a double click may bring a new page or dialog under the pointer. The second
// must not press whatever is there now.
let first = null;

addEventListener("click", (event) => {
  const control = event.target.closest?.("a, button");
  if (event.detail === 1) first = control;
  else if (event.detail > 1 && first && control && control !== first) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });
