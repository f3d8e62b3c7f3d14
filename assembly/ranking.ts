/**
 * Fills `order` with the indexes 0 to `count - 1`, largest key first. Equal keys keep their order.
 * It starts from an earlier ranking of as many that `order` holds, and so is quick where few keys have changed.
 */
export function rankDescending<Key>(keys: Key[], count: i32, order: i32[]): void {
  const isFresh = order.length !== count;
  order.length = count;
  for (let placed = 0; placed < count; placed++) {
    const index = isFresh ? placed : order[placed];
    const key = keys[index];
    let at = placed;
    for (; at > 0; at--) {
      const before = order[at - 1];
      if (keys[before] > key || (keys[before] === key && before < index)) break;
      order[at] = before;
    }
    order[at] = index;
  }
}
