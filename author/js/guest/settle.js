// Waiting for a page that fills itself in after it has loaded.

export async function settle() {
  await page.waitForLoadState('networkidle', { timeout: 3000 }).catch(error => {
    if (error.name !== 'TimeoutError') throw error;
  });
}
