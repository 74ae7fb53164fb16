`define WIDTH 4
module latch (input clk, open, input [`WIDTH-1:0] key, output reg [`WIDTH-1:0] out);
    always @(posedge clk) if (open) out <= key; // It shows the key one cycle after `open`.
endmodule
