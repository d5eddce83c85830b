// The `$` globals, which work on the default tab.
import { functionsOn } from './functions.js';
import { Tab } from './tab.js';

export const {
  $,
  $check,
  $click,
  $clickInList,
  $count,
  $exists,
  $extract,
  $extractList,
  $extractListMulti,
  $extractWithHover,
  $hover,
  $list,
  $openTab,
  $scrollBy,
  $scrollIntoView,
  $scrollToBottom,
  $type,
  $wait,
  $waitForStable,
} = functionsOn(new Tab());
