/** The page or offset that an address asks for, and the address without it. @param {string} address @param {string} counter */
function countIn(address, counter) {
  const count = new RegExp(`[?&;/]${counter}(\\d+)`);
  return { number: Number(count.exec(address)?.[1] ?? 0), rest: address.replace(/#(?![/!]).*/, '').replace(count, '').replace(/[?&;/]/g, '') };
}
