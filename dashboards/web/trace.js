// The page that `tabwarden trace` writes.
{
  const story = pageData();
  fill(main, jobView(story, story.runId));
}
