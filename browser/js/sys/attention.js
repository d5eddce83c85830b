// An expression: how likely it is that a person is looking at this tab.
4 * Number(!document.hidden) + 2 * Number(document.hasFocus()) + Number(getSelection()?.isCollapsed === false);
