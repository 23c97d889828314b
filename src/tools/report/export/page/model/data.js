// What trapprof-report put into the page. page_data.h describes it.

export const data = JSON.parse(document.getElementById("data").textContent);

/** Whether the page was made with --base. */
export const compared = data.base !== null;

async function inflate(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const packed = await inflate(data.packed);

/**
 * A function that gives the packed numbers one by one, from an offset on. They are signed LEB128,
 * and may need more than the 32 bits that JavaScript can shift.
 * @param {number} at
 */
export function numbersAt(at) {
  return () => {
    let value = 0;
    let scale = 1;
    for (; packed[at] >= 128; scale *= 128) value += (packed[at++] - 128) * scale;
    const last = packed[at++];
    return value + (last < 64 ? last : last - 128) * scale;
  };
}
