// What the host puts in scope for the files of a library.

declare const ops: Operations;
declare const fault: MakeFault;
