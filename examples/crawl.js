if (input.label === 'item') return `${await page.locator('h1').textContent()}, from ${input.listing}`;
await page.locator('.item').first().waitFor();
await enqueueLinks({ selector: '.item a', label: 'item', userData: { listing: new URL(page.url()).pathname } });
await enqueueLinks({ selector: 'text=Next page' });
return null;
